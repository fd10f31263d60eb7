import { defineTool, deleteSession, listSessions, type Session } from 'acp-host';
import { findKnownAgent } from 'acp-host/agents';
import { afterAll, beforeAll, describe, expect, vi } from 'vitest';
import * as z from 'zod';
import { type AgentName, type Lab, recipes, type Step, startLab, writeFiles } from '../lab/index.js';
import { begin, canAsk, DONE, lastRequest, open, PATIENT, play, quirksOf, scenario } from './harness.js';

const QUESTION = 'The password is marmalade.';
const ANSWER = 'I will remember the heron.';
const FOR_THE_COPY = 'Only the copy hears this.';
/** It runs until the test makes the file `go`. Claude refuses a long `sleep`. */
const WAITING_COMMAND = 'touch started && until test -e go; do sleep 0.1; done';

/** One conversation, which the scenarios follow in order from its start to its deletion. */
interface Story {
  agent: AgentName;
  policy: ReturnType<typeof vi.fn>;
  lab: Lab;
  /** The session that began it. */
  first: Session;
}

export function conversationScenarios(agent: AgentName) {
  describe('one conversation', () => {
    const story = { agent, policy: vi.fn(() => 'allow') } as Story;
    beforeAll(async () => {
      story.lab = await startLab(agent);
      writeFiles(story.lab.cwd, { 'notes.txt': 'A note.\n' });
      story.first = await openWithTranscript(story);
      await play(story.lab, story.first, [{ read: 'notes.txt' }, { say: ANSWER }], { text: QUESTION });
    });
    afterAll(async () => {
      await story.first?.close();
      await story.lab?.close();
    });

    scenario(agent, 'Steer while it streams, asks or runs a command', () => steer(story));
    scenario(agent, "A sub-agent's items name their parent", () => nameParent(story));
    scenario(agent, 'List its conversations', () => list(story));
    scenario(agent, "`session.title` follows the agent's", async () => {
      if (story.first.title === undefined) return 'announces none';
      expect(story.first.title).toMatch(quirksOf(agent).titleIsPrompt ? new RegExp(`A title|${QUESTION}`) : 'A title');
    });
    scenario(agent, 'Fork a conversation', () => fork(story));
    scenario(agent, 'Replay its history', () => replay(story));
    scenario(agent, 'Delete a conversation', () => remove(story));
  });
}

function openWithTranscript({ agent, lab, policy }: Story, options = {}) {
  return open(lab, { transcript: true, ...(canAsk(agent) && { permissions: policy }), ...options });
}

const storeOf = ({ agent, lab }: Story) => ({ agent, cwd: lab.cwd, env: lab.env, limits: PATIENT });
const timesSent = (lab: Lab, text: string) => lastRequest(lab).split(text).length - 1;
const textsOf = ({ transcript }: Session, kind: string) =>
  transcript.entries.filter((entry) => entry.kind === kind && !entry.parentItemId).map(({ text }) => text.trim());

async function steer({ lab, first, policy }: Story) {
  async function expectSteered({ turn, ended }, message: string, release = () => {}) {
    expect(await turn.steer(message)).toBe(true);
    release();
    expect(await ended).toMatchObject({ outcome: 'completed', text: expect.stringContaining('Done.') });
    expect(timesSent(lab, message)).toBe(1);
    expect(await turn.steer('Too late.')).toBe(false);
  }

  const streaming = begin(lab, first, [{ stall: true }, DONE]);
  await expect.poll(() => streaming.stream('assistant_text')).toContain('on and on');
  if (!first.agent.features.steer) {
    expect(await streaming.turn.steer('Use tabs.')).toBe(false);
    const next = await first.prompt('Use tabs.', { ifBusy: 'interrupt' }).result;
    expect([(await streaming.ended).outcome, next.text, timesSent(lab, 'Use tabs.')]).toEqual(['canceled', 'Done.', 1]);
    return 'no: queue or interrupt';
  }
  await expectSteered(streaming, 'Use tabs.');

  const decision = Promise.withResolvers();
  policy.mockClear().mockReturnValueOnce(decision.promise);
  const asking = begin(lab, first, [{ write: 'steered.txt', content: 'Hello\n' }, DONE, DONE]);
  await expect.poll(() => policy).toHaveBeenCalled();
  await expectSteered(asking, 'Keep it short.', () => {
    expect(lab.files()).not.toHaveProperty(['steered.txt']);
    decision.resolve('allow');
  });
  expect(lab.files()).toHaveProperty(['steered.txt']);

  const running = begin(lab, first, [{ run: WAITING_COMMAND }, DONE, DONE]);
  await expect.poll(() => lab.files()).toHaveProperty(['started']);
  await expectSteered(running, 'Mind the tests.', () => writeFiles(lab.cwd, { go: '' }));
}

async function nameParent({ agent, lab, first }: Story) {
  if (!findKnownAgent(agent).dialect?.parentToolCallId) return recipes[agent].subagent ? 'no' : 'has none';
  const steps = [{ subagent: 'Read the notes.' }, { read: 'notes.txt' }, { say: 'It is a note.' }, DONE];
  const { payloads, text } = await play(lab, first, steps);
  const [parent, child] = payloads('item.started');
  expect([parent.parentItemId, child.parentItemId, text]).toEqual([undefined, parent.itemId, 'Done.']);
}

async function list(story: Story) {
  const { first } = story;
  await first.close();
  if (!first.agent.features.list) return 'no';
  const stored = await listSessions(storeOf(story));
  expect(stored).toMatchObject([{ binding: first.binding, updatedAt: expect.any(String) }]);
}

/** The copy must have the history, the host's tools and the asking mode. `replay` then checks the original. */
async function fork(story: Story) {
  const { agent, lab, first, policy } = story;
  if (!first.agent.features.fork) return 'no';
  const input = z.object({ text: z.string() });
  const tools = { shout: defineTool({ description: 'Shouts', input, run: ({ text }) => text.toUpperCase() }) };
  await using copy = await openWithTranscript(story, { fork: first.binding, tools });
  expect(copy.binding.conversationId).not.toBe(first.binding.conversationId);
  expect(textsOf(copy, 'assistant_message')).toContain(ANSWER);

  policy.mockImplementation(({ subject }) => (subject.toolCall.toolKind === 'edit' ? 'deny' : 'allow'));
  const shout: Step = { mcp: 'shout', server: 'host', input: { text: 'over here' } };
  const steps = [shout, { write: 'forked.txt', content: 'Hello\n' }, DONE];
  const { denials, warnings } = await play(lab, copy, steps, { text: FOR_THE_COPY });
  if (quirksOf(agent).forkDropsMcpServers) {
    expect([QUESTION, ANSWER, 'OVER HERE'].filter((text) => timesSent(lab, text) === 0)).toEqual(['OVER HERE']);
    expect(warnings).toMatchObject([{ code: 'host_tools_unlisted' }]);
    return 'yes, with no MCP servers or host tools';
  }
  expect([QUESTION, ANSWER, 'OVER HERE'].filter((text) => timesSent(lab, text) === 0)).toEqual([]);
  expect(denials).toHaveLength(1);
  expect(lab.files()).not.toHaveProperty(['forked.txt']);
}

async function replay(story: Story) {
  const { agent, lab, first, policy } = story;
  if (!first.agent.features.replay) return 'no';
  policy.mockClear();
  await using resumed = await openWithTranscript(story, { resume: first.binding });
  expect(resumed.transcript.entries.slice(0, 3)).toMatchObject([
    { kind: 'user_message', text: QUESTION },
    { kind: 'tool', status: 'completed' },
    { kind: 'assistant_message', text: ANSWER },
  ]);
  // Gemini forgets a prompt that was canceled.
  const said = textsOf(first, 'user_message').filter((text) => agent !== 'gemini' || text !== 'Go on.');
  const { joinsPrompts } = quirksOf(agent);
  expect(textsOf(resumed, 'user_message')).toEqual(joinsPrompts ? [said[0], said.slice(1).join('')] : said);

  expect(await play(lab, resumed, [DONE])).toMatchObject({ text: 'Done.', warnings: [] });
  expect([timesSent(lab, ANSWER), timesSent(lab, FOR_THE_COPY)]).toEqual([1, 0]);
  expect(policy).not.toHaveBeenCalled();
  return joinsPrompts ? 'yes; a canceled prompt joins the next' : undefined;
}

async function remove(story: Story) {
  const { binding, agent } = story.first;
  if (!agent.features.delete) return 'no';
  await deleteSession({ ...storeOf(story), binding });
  expect((await listSessions(storeOf(story))).map((stored) => stored.binding)).not.toContainEqual(binding);
}
