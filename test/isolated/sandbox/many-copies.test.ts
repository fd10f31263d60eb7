import { existsSync, readFileSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { snapshotWorkspace } from 'acp-host';
import { expect, test } from 'vitest';
import { writeFiles } from '../../session/helpers.js';
import { connect } from '../../session/mcp-client.js';
import { createLab } from './lab.js';

function createProject() {
  const lab = createLab();
  const packages = [0, 1, 2, 'large'].map((name) => [`node_modules/${name}`, 'old']);
  writeFiles(lab.cwd, { '.gitignore': 'node_modules/\n', ...Object.fromEntries(packages) });
  // Only a large folder gets an overlay.
  truncateSync(join(lab.cwd, 'node_modules/large'), 16 * 2 ** 20);
  lab.makeRepository();
  return lab;
}

async function parentOf(isolate: boolean) {
  const lab = createProject();
  const sent = [];
  const parent = await lab.open({
    isolate,
    delegates: [{ agent: lab.agent, isolate: true }],
    onDiagnostic: (seen) => seen.kind === 'frame' && seen.from === 'client' && sent.push(JSON.parse(seen.text)),
  });
  const { call } = await connect(sent);
  async function delegate(prompt: string) {
    const task = { operationId: crypto.randomUUID(), target: 'shell', prompt };
    const { taskId } = JSON.parse(await call('delegate_task', task));
    return JSON.parse(await call('task_status', { taskId })).result;
  }
  return { lab, parent, delegate };
}

test.each([false, true])(
  "a task sees its parent's packages at the project's path (parent's isolate: %s)",
  async (isolate) => {
    const { lab, parent, delegate } = await parentOf(isolate);
    await parent.run('echo parent >a.txt; echo new >node_modules/1; rm node_modules/2');
    const look =
      'pwd; stat -f -c %T node_modules; cat a.txt node_modules/1 node_modules/0; test -e node_modules/2 || echo gone';
    const { outcome, text } = await delegate(`${look}; echo child >b.txt; echo child >node_modules/0`);
    expect([outcome, JSON.parse(text).output]).toEqual(['completed', `${lab.cwd}\noverlayfs\nparent\nnew\noldgone`]);
    expect(await parent.output('cat b.txt node_modules/0')).toBe('child\nold');
    expect(existsSync(join(lab.cwd, 'b.txt'))).toBe(!isolate);
    expect(readFileSync(join(lab.cwd, 'node_modules/0'), 'utf8')).toBe('old');
  },
);

test('the copies of a snapshot for the sandbox each have an overlay of their own', async () => {
  const lab = createProject();
  await using from = await snapshotWorkspace({ cwd: lab.cwd, env: lab.env, sandbox: true });
  writeFiles(lab.cwd, { 'a.txt': 'later' });
  const [first, second] = await Promise.all([1, 2].map(() => lab.open({ isolate: { from } })));
  await first.run('echo new >node_modules/0');
  expect(await second.output('stat -f -c %T node_modules; cat a.txt node_modules/0')).toBe('overlayfs\naold');
  await expect(lab.open({ isolate: { from }, sandbox: false })).rejects.toMatchObject({ code: 'invalid_options' });
});
