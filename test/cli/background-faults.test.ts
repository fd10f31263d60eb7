import { once } from 'node:events';
import { existsSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { socketOf } from '../../src/cli/session-files.js';
import { holdersOf, identityOf } from '../../src/process/file-lock.js';
import { backgroundUser } from './background-user.js';

async function killAndSeeNothingLeft(user, identity: string): Promise<void> {
  const pid = Number.parseInt(identity, 10);
  process.kill(pid, 'SIGKILL');
  const claims = () => readdirSync(user.file('.lock')).filter((claim) => claim.startsWith(`${pid}.`));
  await expect
    .poll(() => [[pid, ...user.agents()].filter(identityOf), existsSync(socketOf(identity)), claims()])
    .toEqual([[], false, []]);
}

test("a killed owner's turn is unknown, its queue is not sent, and the next run says so and resumes", async () => {
  const user = backgroundUser();
  await user.send('--background', 'say first');
  const running = user.start('run', ...user.job, '--format', 'json', 'hold never');
  await expect.poll(() => running.output.stdout).toContain('Holding');
  const queued = user.start('run', ...user.job, 'say queued');
  await expect.poll(() => queued.output.stderr).toContain('Queued');
  await killAndSeeNothingLeft(user, user.owner().identity);

  const last = JSON.parse((await running.ended).stdout.trim().split('\n').at(-1));
  expect(last).toMatchObject({ exitCode: 4, outcome: 'unknown', text: 'Holding. ', error: { code: 'owner_lost' } });
  expect(await queued.ended).toMatchObject({ status: 1, stderr: expect.stringContaining('was not sent') });
  expect((await user.sessions('wait', '--format', 'json')).lines()).toMatchObject([{ outcome: 'not_started' }]);
  expect((await user.sessions('log')).stdout).toMatch(/Ending: unknown.*Ending: not started/s);

  expect((await user.send('say again')).stderr).toMatch(/hold never.*unknown.*say queued.*not sent.*Resumed/s);
  expect(user.prompts()).toEqual(['say first', 'hold never', 'say again']);
});

/** Each seed kills a little after one of the steps of a start. */
const STEPS = [
  (user) => user.agents().length > 0,
  (user) => user.file('.json').endsWith('.json'),
  (user) => user.journal().includes('"prompt"'),
  (user) => user.journal().includes('"sent"'),
  (user) => user.prompts().length > 0,
];

test.each([1, 2, 3, 4, 5])(
  'an owner that is killed at the point of seed %i leaves nothing, and no false word',
  async (seed) => {
    const user = backgroundUser();
    const starter = user.start('run', ...user.job, '--background', 'hold never');
    await expect.poll(() => STEPS[seed % STEPS.length](user), { interval: 1 }).toBe(true);
    await sleep((seed * 7919) % 13);
    const identity = holdersOf(user.file('.lock')).find((each) => Number.parseInt(each, 10) !== starter.child.pid);
    await killAndSeeNothingLeft(user, identity);

    const { status, stderr } = await starter.ended;
    expect([0, 1, 4]).toContain(status);
    if (status === 1)
      expect([stderr, user.prompts()]).toEqual([expect.stringMatching(/not sent|Nothing was sent/), []]);
    else expect((await user.sessions('wait')).status).toBe(4);
    expect(user.prompts().length).toBeLessThanOrEqual(1);
  },
);

test('a reader that stalls holds nobody back, and its run fails for what it missed', async () => {
  const user = backgroundUser();
  await user.send('--background', 'say hi');
  const stalled = user.start('run', ...user.job, 'hold go flood 45000');
  stalled.child.stdout.pause();
  await expect.poll(user.prompts).toHaveLength(2);
  const queued = user.start('run', ...user.job, 'say whole');
  await expect.poll(() => queued.output.stderr).toContain('Queued');
  queued.child.kill('SIGSTOP');
  user.release('go');
  expect((await user.send('say meanwhile')).stdout).toBe('Said meanwhile.\n');
  queued.child.kill('SIGCONT');
  expect(await queued.ended, 'It missed only the turn of another').toMatchObject({
    status: 0,
    stdout: 'Said whole.\n',
  });
  stalled.child.stdout.resume();
  const { status, stderr } = await stalled.ended;
  expect([status, stderr]).toEqual([1, expect.stringMatching(/events are not shown.*output_failed/s)]);
});

test('an approval that nobody answers waits until the deadline', async () => {
  const user = backgroundUser();
  await user.send('--background', 'say hi');
  await user.send('--background', '--timeout', '5s', 'ask rm');
  expect(await user.sessions('wait')).toMatchObject({ status: 124, stderr: expect.stringContaining('timed_out') });
  expect(user.journal()).toContain('"type":"approval"');
});

test('--apply never brings back the unchecked work of a later prompt', async () => {
  const user = backgroundUser();
  await user.send('--background', '--isolate', 'say hi');
  const checked = user.start('run', ...user.job, '--verify', 'test ! -f bad.txt', '--apply', 'hold go write good.txt');
  await expect.poll(() => checked.output.stdout).toContain('Holding');
  checked.child.kill('SIGSTOP');
  user.release('go');
  await user.send('write bad.txt');
  checked.child.kill('SIGCONT');
  expect(await checked.ended).toMatchObject({ status: 1, stderr: expect.stringContaining('Another prompt') });
  expect(readdirSync(user.cwd)).toEqual([]);
});

test('an owner whose socket a cleaner removes is still reached', async () => {
  const user = backgroundUser();
  await user.send('--background', 'hold go');
  const { socket } = user.owner();
  rmSync(socket);
  onTestFinished(() => user.release('go'));
  expect((await user.send('--background', 'say next')).stderr).toContain('Queued');
  rmSync(socket);
  expect((await user.sessions('stop')).stderr).toContain('Stopped');
  expect([user.agents().length, existsSync(socket)]).toEqual([1, false]);
});

test("the socket alone lets nobody in, and another version's owner gets no prompt but can be stopped", async () => {
  const user = backgroundUser();
  await user.send('--background', 'say hi');
  const { socket } = user.owner();
  const call = { id: 1, method: 'prompt', argument: { journalId: 'x', text: 'say stranger', images: [] } };
  for (const first of ['', '{"key":"guess"}\n', 'null\n'])
    expect(await text(connect(socket).end(`${first}${JSON.stringify(call)}\n`))).toBe('');

  const newer = createServer((client) => client.resume().write('{"type":"greeting","version":999}\n'));
  onTestFinished(() => void newer.close());
  await once(newer.listen(`${socket}-newer`), 'listening');
  renameSync(`${socket}-newer`, socket);
  expect(await user.send('say no')).toMatchObject({ status: 1, stderr: expect.stringContaining('Another version') });
  expect((await user.sessions('stop')).status).toBe(0);
  expect(user.prompts()).toEqual(['say hi']);
});
