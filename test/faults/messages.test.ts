import { expect, test } from 'vitest';
import { checkMessages, openChild, runMessages } from './messages';

test('with a real child, no steered or queued message is doubled or lost without notice', async () => {
  expect(await checkMessages(openChild, 1, 15)).toEqual(expect.arrayContaining(['queue sent', 'steer sent']));
}, 60_000);

test('a kill leaves the turn and its unanswered message unknown, and the queue unsent', async () => {
  const child = await openChild();
  // A stopped child cannot answer before the kill.
  process.kill(Number(child.session.agent.reportedName), 'SIGSTOP');
  const steps = ['queue', 'queue', 'steer', 'die'].map((name) => [name, 0]);
  expect(await runMessages(child, steps)).toEqual(['queue unknown', 'queue unsent', 'steer unknown']);
});
