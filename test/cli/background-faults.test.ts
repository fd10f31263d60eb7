import { existsSync, readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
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
  const stalled = user.start('run', ...user.job, 'flood 45000');
  stalled.child.stdout.pause();
  await expect.poll(user.prompts).toHaveLength(2);
  expect((await user.send('say meanwhile')).stdout).toBe('Said meanwhile.\n');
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
