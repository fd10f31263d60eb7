import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { identityOf } from '../../src/process/file-lock.js';
import { backgroundUser } from './background-user.js';
import { agentFlags, KEYS } from './command.js';

const { enter, up, ctrlC, ctrlD } = KEYS;

test('a task outlives its terminal, a second one answers its approval, and a third follows up', async () => {
  const user = backgroundUser();
  const first = user.inTerminal('chat', ...user.job, '--background');
  await first.after('›', `ask make deploy${enter}`);
  await first.after('Allow this?');
  first.close();
  await first.status;
  expect(await user.state()).toBe('waiting');

  const glance = user.inTerminal('chat', ...user.job);
  await glance.after('Allow this?', ctrlD);
  expect(await glance.status).toBe(0);

  const second = user.inTerminal('chat', ...user.job);
  await second.after('› ask make deploy');
  await second.after('Allow this?', up + enter);
  await second.after('It was approved.');

  const third = user.inTerminal('run', ...user.job, 'write notes.txt');
  expect(await third.status).toBe(0);
  expect(third.text()).toContain('Wrote notes.txt.');
  await second.after('Wrote notes.txt.');
  await second.after('see /diff', `/diff${enter}`);
  await second.after('+new', `/undo${enter}`);
  await second.after('Undo the changes', 'y');
  await second.after('Undone', `/set fast=true${enter}`);
  await second.after('CHOICES', `hold never${enter}`);
  await second.after('Holding.', ctrlC);
  await second.after('Canceled.', ctrlD);
  expect(await second.status).toBe(0);
  expect(existsSync(join(user.cwd, 'notes.txt'))).toBe(false);
  expect(user.agents()).toHaveLength(1);
  expect((await user.sessions('log')).stdout).toMatch(
    /Approval asked\n.*make deploy.*Approval: approved.*created: notes.txt.*Workspace: undo.*Ending: canceled/s,
  );
}, 60_000);

test('ten commands that start one name at once make one owner, and each prompt is sent once', async () => {
  const user = backgroundUser();
  const prompts = Array.from({ length: 10 }, (_, index) => `say ${index}`);
  const starts = await Promise.all(prompts.map((prompt) => user.send('--background', prompt)));
  expect(starts.map(({ status }) => status)).toEqual(prompts.map(() => 0));
  expect((await user.sessions('wait')).status).toBe(0);
  expect(user.prompts().sort()).toEqual(prompts);
  expect(user.agents()).toHaveLength(1);
});

test('a run through an owner gives what it gives in the foreground', async () => {
  const user = backgroundUser();
  writeFileSync(join(user.cwd, 'schema.json'), '{"type":"object"}');
  const linesOf = async (prompt: string) =>
    (await user.send('--format', 'json', prompt))
      .lines()
      .filter(({ type }) => type !== 'runtime.warning')
      .map(({ type, exitCode, text }) => [type, exitCode, text]);
  const direct = await linesOf('say hi');
  const started = await user.send('--background', '--format', 'json', '--isolate', 'refuse');
  expect(started.lines()).toMatchObject([{ type: 'result', exitCode: 0, outcome: 'pending' }]);
  expect(started.stderr).toContain('Warning:');
  expect(await user.sessions('wait')).toMatchObject({ status: 1, stderr: expect.stringContaining('turn_refused') });

  expect(await linesOf('say hi')).toEqual(direct);
  expect((await user.send('--output-schema', 'schema.json', 'json')).stdout).toBe('{"answer":42}\n');
  expect((await user.send('--attach', 'missing.txt', 'say no')).status).toBe(2);
  const applied = await user.send('--verify', 'test -f a.txt', '--patch', 'a.patch', '--apply', 'write a.txt');
  expect(applied).toMatchObject({ status: 0, stderr: expect.stringMatching(/check passed.*Applied/s) });
  expect(readFileSync(join(user.cwd, 'a.txt'), 'utf8')).toBe('new\n');
  expect(readFileSync(join(user.cwd, 'a.patch'), 'utf8')).toContain('+new');
  expect((await user.send('--format', 'quiet', 'flood 3000')).stdout).toHaveLength(3000 * 1024);

  const crashed = user.start('run', ...user.job, 'hold go crash');
  await expect.poll(() => crashed.output.stdout).toContain('Holding');
  await user.send('--background', 'say queued');
  user.release('go');
  expect(await crashed.ended).toMatchObject({ status: 4, stderr: expect.stringContaining('Out of memory') });
  expect(await user.sessions('wait')).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/not sent.*agent_lost/),
  });
  await expect.poll(user.owner).toBeUndefined();
});

test('wait shows why a check failed, and how to reach the copy while its owner lives and afterwards', async () => {
  const user = backgroundUser();
  const check = ['--verify', 'echo $((6 * 7)) failures; false', '--verify-retries', '0'];
  await user.send('--background', '--isolate', ...check, 'write a.txt');
  const [why, stop] = ['42 failures', 'acp-host sessions stop job'];
  expect(await user.sessions('wait')).toMatchObject({ status: 1, stderr: expect.stringMatching(`${why}[^]*${stop}`) });
  expect((await user.sessions('log')).stdout).toContain(why);
  expect(await user.run(['workspaces', 'diff'])).toMatchObject({ status: 1, stderr: expect.stringContaining(stop) });
  await user.sessions('stop');
  expect((await user.sessions('wait')).stderr).toMatch(/acp-host workspaces diff \w{12}/);
});

test('flags reach the owner in private, and those that contradict them are refused', async () => {
  const user = backgroundUser();
  const flags = ['-p', 'edits', '--env', 'TOKEN=hunter2-secret'];
  expect((await user.send('--background', ...flags, 'say hunter2-secret')).status).toBe(0);
  const { pid, socket } = user.owner();
  expect(execFileSync('ps', ['-o', 'args=', '-p', String(pid)], { encoding: 'utf8' })).toMatch(/session-owner\n$/);
  expect(user.journal() + readFileSync(user.file('.json'))).not.toContain('hunter2');
  expect(statSync(dirname(socket)).mode & 0o777).toBe(0o700);

  const stranger = connect(socket).end('not JSON\n').resume();
  await once(stranger, 'close');
  const refused = await user.send('-p', 'all', '--env', 'TOKEN=other', '--sandbox', 'say no');
  expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining('--permissions, --env, --sandbox') });
  expect((await user.send(...flags, 'ask rm')).stderr).toContain('The policy is "edits"');
  writeFileSync(join(user.cwd, '.acp-host.json'), '{"sandbox":true}');
  expect(await user.send('say no')).toMatchObject({ status: 2, stderr: expect.stringContaining('--sandbox') });
  expect(await user.sessions('delete')).toMatchObject({ status: 1, stderr: expect.stringContaining('sessions stop') });
  expect(user.prompts()).toEqual(['say hunter2-secret', 'ask rm']);
});

test('what --background cannot do is refused, and a failed opening has its own exit code', async () => {
  const user = backgroundUser();
  const attempts = await Promise.all([
    user.run(['run', '--command', 'x', '--background', 'Hi']),
    user.send('--background', '--patch', 'a.patch', 'say no'),
    user.send('--background', '--mcp-config', '-', 'say no'),
    user.run(['run', '--command', 'no-such-program', '-s', 'lost', '--background', 'Hi']),
  ]);
  expect(attempts.map(({ status }) => status)).toEqual([2, 2, 2, 127]);
  expect(user.agents()).toEqual([]);
});

test('leaving stops nothing, and Ctrl-C or a deadline takes back one prompt', async () => {
  const user = backgroundUser();
  await user.send('--background', 'hold go');
  const queue = async (prompt: string) => {
    const run = user.start('run', ...user.job, prompt);
    await expect.poll(() => run.output.stderr).toContain('Queued');
    return run;
  };
  const [left, interrupted] = await Promise.all([queue('say left'), queue('say interrupted')]);
  left.child.kill('SIGHUP');
  interrupted.child.kill('SIGINT');
  expect([(await left.ended).status, (await interrupted.ended).status]).toEqual([129, 130]);
  expect((await user.send('--timeout', '1s', 'say late')).status).toBe(124);
  expect(await user.state()).toBe('running');

  user.release('go');
  await user.send('say last');
  expect(user.prompts()).toEqual(['hold go', 'say left', 'say last']);
});

test('sessions stop cancels the turn and the queue, and leaves nothing', async () => {
  const user = backgroundUser();
  await user.send('--background', 'hold never');
  await user.send('--background', 'say queued');
  const { pid, socket } = user.owner();
  const followed = user.start('sessions', 'log', 'job', '--follow');
  await expect.poll(() => followed.output.stdout).toContain('say queued');
  expect((await user.sessions('stop')).status).toBe(0);
  expect([pid, ...user.agents()].map(identityOf)).toEqual([undefined, undefined]);
  expect(existsSync(socket)).toBe(false);
  expect(readdirSync(user.file('.lock'))).toEqual([]);
  expect((await followed.ended).stdout).toMatch(/Ending: not started.*Ending: canceled.*Closed/s);
  expect(await user.state()).toBe('stopped');
});

test('sessions stop leaves a run in the foreground alone', async () => {
  const user = backgroundUser();
  const run = user.start('run', ...user.job, 'hold go');
  await expect.poll(user.prompts).toHaveLength(1);
  expect(await user.sessions('stop')).toMatchObject({ status: 1, stderr: expect.stringContaining('foreground') });
  user.release('go');
  expect((await run.ended).status).toBe(0);
});

test('prompts that race with an idle exit are each sent once, in the same conversation', async () => {
  const user = backgroundUser();
  const prompts = ['say 1', 'say 2', 'say 3'];
  for (const prompt of prompts)
    expect((await user.send('--background', '--idle-timeout', '150ms', prompt)).status).toBe(0);
  await expect.poll(user.owner).toBeUndefined();
  expect(await user.send('say 5')).toMatchObject({ status: 0, stderr: expect.stringContaining('Resumed') });
  expect(user.prompts()).toEqual([...prompts, 'say 5']);
});

test('a chat steers a turn that another command began', async () => {
  const user = backgroundUser();
  const heard = join(user.home, 'heard');
  const agent = {
    command: process.execPath,
    args: [join(import.meta.dirname, '../faults/steerable-agent.mjs'), heard],
  };
  const job = [...agentFlags(agent), '--session', 'job'];
  await user.run(['run', ...job, '--background', 'Fix it']);
  const chat = user.inTerminal('chat', ...job);
  await chat.after('› Fix it');
  await chat.after('Working', `Be brief${enter}`);
  await chat.after('added to this turn', ctrlD);
  expect(await chat.status).toBe(0);
  expect(readFileSync(heard, 'utf8')).toBe('Fix it\nBe brief\n');
  expect(user.journal()).toContain('"type":"steer","text":"Be brief"');
});
