import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sh } from '../changes/tracked.js';
import { connect } from '../session/mcp-client.js';
import { projectFrom, REPOSITORY } from './isolated-session.js';

async function parentOf(isolate: boolean) {
  const project = projectFrom(REPOSITORY);
  const sent = [];
  const { session, run } = await project.open({
    isolate,
    delegates: [{ agent: project.options.agent, name: 'helper', isolate: true }],
    onDiagnostic: (seen) => seen.kind === 'frame' && seen.from === 'client' && sent.push(JSON.parse(seen.text)),
  });
  const { call } = await connect(sent);
  const start = async (prompt: string) =>
    JSON.parse(await call('delegate_task', { operationId: crypto.randomUUID(), target: 'helper', prompt })).taskId;
  const resultOf = async (taskId: string) => JSON.parse(await call('task_status', { taskId })).result;
  const gate = (name: string) => `touch ${project.base}/${name}; until [ -e ${project.base}/go ]; do sleep 0.02; done`;
  return {
    ...{ project, session, run, start, resultOf, gate, call },
    reached: (name: string) => expect.poll(() => existsSync(join(project.base, name))).toBe(true),
    openGates: () => writeFileSync(join(project.base, 'go'), ''),
    read: (name: string) => readFileSync(join(session.workspace.path, name), 'utf8'),
    has: (name: string) => existsSync(join(session.workspace.path, name)),
    kept: async () => (await project.list()).filter(({ id }) => id !== session.workspace.id),
    async followUp(taskId: string, message: string) {
      await call('task_send', { operationId: crypto.randomUUID(), taskId, message });
      return resultOf(taskId);
    },
  };
}

test.each([false, true])(
  "tasks start from the parent's files, do not mix, and are applied there (its isolate: %s)",
  async (isolate) => {
    const { project, run, start, resultOf, gate, reached, openGates, read, has, kept, followUp } =
      await parentOf(isolate);
    await run('echo parent > a.txt');
    const first = await start(`cp a.txt first; ${gate('1')}; ls`);
    const second = await start(`cp a.txt second; ${gate('2')}; ls`);
    await Promise.all([reached('1'), reached('2')]);
    expect(has('first')).toBe(false);
    openGates();
    expect(await resultOf(first)).toMatchObject({ outcome: 'completed', text: 'a.txt\nfirst\n' });
    expect(await resultOf(second)).toMatchObject({ outcome: 'completed', text: 'a.txt\nsecond\n' });
    expect([read('first'), read('second')]).toEqual(['parent\n', 'parent\n']);

    await run('echo later > a.txt');
    expect(await followUp(first, 'cat a.txt second >> first')).toMatchObject({ outcome: 'completed' });
    expect(read('first')).toBe('parent\nlater\nparent\n');
    expect(existsSync(join(project.cwd, 'first'))).toBe(!isolate);
    expect(await kept()).toEqual([]);
  },
);

test('after a conflict nothing is applied, all are told, and a follow-up can mend it', async () => {
  const { session, run, start, resultOf, gate, reached, openGates, read, has, kept, followUp } = await parentOf(true);
  const task = await start(`echo child > a.txt; echo new > b.txt; ${gate('1')}`);
  await reached('1');
  await run('echo parent > a.txt');
  openGates();
  const { outcome, error } = await resultOf(task);
  const [copy] = await kept();
  expect([outcome, error.code, read('a.txt'), has('b.txt')]).toEqual([
    'failed',
    'workspace_conflict',
    'parent\n',
    false,
  ]);
  expect(error.message).toContain(`in "a.txt". Nothing was applied, and the private copy ${copy.id} is kept`);
  expect(copy).toMatchObject({ label: 'helper, a delegate', isInUse: false });
  expect((await copy.diff()).patch).toContain('+child');
  expect((await session.prompt('true').result).warnings).toMatchObject([{ code: 'workspace_kept' }]);

  expect(await followUp(task, 'echo one > a.txt')).toMatchObject({ outcome: 'completed' });
  expect([read('a.txt'), read('b.txt'), await kept()]).toEqual(['parent\n', 'new\n', []]);
});

test.each([
  ['a protected file', 'mkdir .vscode; echo {} > .vscode/tasks.json', 'failed', 'can apply: ".vscode/tasks.json"'],
  ['a crash', 'kill -9 $PPID', 'unknown', 'The task ended as unknown'],
])('after %s nothing is applied, and the user can take the work', async (_name, last, outcome, why) => {
  const { start, resultOf, has, read, kept } = await parentOf(false);
  const result = await resultOf(await start(`echo new > b.txt; ${last}`));
  expect(result).toMatchObject({ outcome, error: { message: expect.stringContaining(why) } });
  expect([result.error.message.includes('"b.txt"'), has('b.txt')]).toEqual([true, false]);
  await (await kept())[0].apply({ allow: ['.vscode'] });
  expect(read('b.txt')).toBe('new\n');
});

test('a kept task of an isolated parent brings only its own changes to the real folder, as its warning says', async () => {
  const { project, session, run, start, resultOf, kept } = await parentOf(true);
  await run('echo parent > a.txt; echo parent > c.txt');
  const { error } = await resultOf(await start('echo child > b.txt; echo child >> c.txt; false'));
  expect(error.message).toContain('The task ended as failed');
  expect((await session.prompt('true').result).warnings[0].message).toContain('changes the real folder');
  const [copy] = await kept();
  await expect(copy.apply()).rejects.toMatchObject({ code: 'workspace_conflict', paths: ['c.txt'] });
  await copy.apply({ exclude: ['c.txt'] });
  expect(sh(project.cwd, 'cat *')).toBe('one\nchild\n');
});

test('closing the parent keeps the work of a running task', async () => {
  const { session, start, gate, reached, has, kept } = await parentOf(false);
  await start(`echo new > b.txt; ${gate('1')}`);
  await reached('1');
  await session.close();
  expect([has('b.txt'), await kept()]).toMatchObject([false, [{ isInUse: false }]]);
});

test("a delegate may edit its own copy, but neither its parent's nor the project", async () => {
  const { project, session, start, resultOf } = await parentOf(true);
  const answers = [];
  for (const folder of ['.', session.workspace.path, project.cwd]) {
    // The escapes keep the host from adding its note about the copy to the agent's JSON.
    const ask = JSON.stringify({ title: 'Edit', diff: { path: `${folder}/a.txt`, newText: '' } }).replaceAll(
      '/',
      '\\/',
    );
    answers.push((await resultOf(await start(ask))).text);
  }
  expect(answers).toEqual(['approved', 'denied', 'denied']);
});

test('an isolated delegate on a connection of your own fails the opening', async () => {
  const delegates = [{ agent: { connect() {} }, isolate: true }];
  await expect(projectFrom('').open({ isolate: false, delegates })).rejects.toMatchObject({ code: 'invalid_options' });
});
