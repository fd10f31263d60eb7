import { once } from 'node:events';
import { expect, test } from 'vitest';
import { announce, ask, diff, openPlayer, revise, text } from './frames.js';
import { open } from './helpers.js';

const run = (command: string, toolCallId = 't') => ({
  toolCallId,
  kind: 'execute',
  title: 'Run',
  rawInput: { command },
});

/** Sends all the frames without waiting for an answer. The policy holds its first answer until they have arrived. */
async function playAtOnce(frames, decide) {
  const shown = [];
  const arrived = new EventTarget();
  const allArrived = once(arrived, 'all');
  async function script(turn) {
    const sent = frames.map((frame) =>
      frame.update ? turn.update(frame.update) : turn.request(frame.request, frame.params),
    );
    await Promise.all([...sent, turn.say('Sent')]);
  }
  async function permissions({ subject }, context) {
    shown.push({ ...subject, signal: context.signal });
    await allArrived;
    return (await decide(subject.toolCall, context)) ? 'allow' : 'deny';
  }
  const { session, sent } = await open(script, { permissions });
  for await (const { type } of session.prompt('Go'))
    if (type === 'content.delta') arrived.dispatchEvent(new Event('all'));
  const answers = sent.filter(({ result }) => result?.outcome).map(({ result }) => result.outcome.optionId);
  return { shown, answers };
}

const onlyLs = ({ commandSummary }) => commandSummary === 'ls';
const commandsOf = (shown) => shown.map(({ toolCall }) => toolCall.commandSummary);

test('a command that changes while its approval waits is shown again, and the old answer is dropped', async () => {
  const { shown, answers } = await playAtOnce([ask(run('ls')), revise(run('rm -r x'))], onlyLs);
  expect([commandsOf(shown), answers]).toEqual([['ls', 'rm -r x'], ['reject']]);
  expect([shown[0].signal.aborted, shown[1].earlier[0].commandSummary]).toEqual([true, 'ls']);
});

test('a command that changes while its approval is queued is shown as it is now', async () => {
  const { shown, answers } = await playAtOnce(
    [ask(run('ls', 'first')), ask(run('ls')), revise(run('rm -r x'))],
    onlyLs,
  );
  expect([commandsOf(shown), answers]).toEqual([
    ['ls', 'rm -r x'],
    ['allow', 'reject'],
  ]);
});

test('two approvals with one tool ID each keep their own action', async () => {
  const { answers } = await playAtOnce([ask(run('ls', 'first')), ask(run('rm -r x')), ask(run('ls'))], onlyLs);
  expect(answers).toEqual(['allow', 'reject', 'allow']);
});

test.each([
  { locations: [{ path: '/elsewhere/x' }] },
  { content: [diff('/elsewhere/x')] },
  { content: [diff('../x', null)] },
  { kind: 'delete' },
])('an edit that gains %j while it waits is judged again', async (change) => {
  const frames = [ask({ kind: 'edit', title: 'Edit', rawInput: { path: 'a.txt' } }), revise(change)];
  expect((await playAtOnce(frames, (_call, { allowedBy }) => allowedBy('edits'))).answers).toEqual(['reject']);
});

test('progress, and arguments that were shown before, do not ask again', async () => {
  const announced = { ...run('ls'), rawInput: { command: 'ls', cwd: '.' } };
  const frames = [
    announce(announced),
    ask(run('ls')),
    revise({ ...announced, status: 'in_progress', content: [text('…')] }),
  ];
  const { shown, answers } = await playAtOnce(frames, onlyLs);
  expect([shown.length, answers]).toEqual([1, ['allow']]);
});

test('an approval has the streamed text that its request replaced, but not each step of the stream', async () => {
  const whole = '{"command":"echo long && rm x"}';
  const steps = [...whole].map((_, end) => revise({ content: [text(whole.slice(0, end + 1))] }));
  const { shown } = await playAtOnce(
    [announce({ kind: 'execute' }), ...steps, ask({ content: [text('Running: echo lo…')] })],
    () => false,
  );
  expect(shown[0].earlier.map(({ content }) => content)).toEqual([[{ type: 'text', text: whole }]]);
});

test('a call that changes too often to keep is marked as incomplete, and no preset approves it', async () => {
  const play = await openPlayer({ permissions: 'edits' });
  const changes = (count: number) =>
    Array.from({ length: count }, (_, index) => revise({ kind: 'edit', rawInput: { path: `${index}.txt` } }));
  expect((await play(...changes(9), ask())).answers).toEqual(['allow']);
  expect((await play(...changes(10), ask())).answers).toEqual(['reject']);
});
