// An agent that floods its host with one load: `node agent.js <load> <size>`.
// It writes in large batches. With a write for each line, system calls would hide the differences between hosts.
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { CHUNK_LENGTH, TOOL_OUTPUT_LENGTH } from './loads.js';

const BATCH_LENGTH = 64 * 1024;
const PROSE = 'The quick brown fox jumps over the lazy dog, and then it does the same thing again.\n';
const OPTIONS = [
  { optionId: 'allow', name: 'Allow', kind: 'allow_once' },
  { optionId: 'always', name: 'Always allow', kind: 'allow_always' },
  { optionId: 'reject', name: 'Reject', kind: 'reject_once' },
];
const sessionId = 'session-1';
const [load, size] = [process.argv[2], Number(process.argv[3])];

const frame = (message) => `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`;
const update = (fields) => frame({ method: 'session/update', params: { sessionId, update: fields } });
const say = (text) => update({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } });
const prose = (length) => ''.padEnd(length, PROSE);

function toolCall(index) {
  const path = `/project/src/file-${index}.ts`;
  return { toolCallId: `call-${index}`, title: `Read ${path}`, kind: 'read', rawInput: { path } };
}

const toolEnd = (index, fields) =>
  update({ sessionUpdate: 'tool_call_update', toolCallId: `call-${index}`, status: 'completed', ...fields });

const toolOutput = [{ type: 'content', content: { type: 'text', text: prose(TOOL_OUTPUT_LENGTH) } }];
const toolFrames = (index) =>
  update({ sessionUpdate: 'tool_call', status: 'in_progress', ...toolCall(index) }) +
  toolEnd(index, { content: toolOutput });

let batch = '';
let onAnswer;

async function flush() {
  const roomLeft = process.stdout.write(batch);
  batch = '';
  if (!roomLeft) await once(process.stdout, 'drain');
}

async function flood(framesFor) {
  for (let index = 0; index < size; index++) {
    batch += framesFor(index);
    if (batch.length >= BATCH_LENGTH) await flush();
  }
}

const TURNS = {
  chunks: () => flood((index) => say(`chunk ${index}`.padEnd(CHUNK_LENGTH))),
  tools: () => flood(toolFrames),
  async approvals() {
    for (let index = 0; index < size; index++) {
      const params = { sessionId, toolCall: toolCall(index), options: OPTIONS };
      const answer = new Promise((resolve) => {
        onAnswer = resolve;
      });
      batch += frame({ id: index, method: 'session/request_permission', params });
      await flush();
      const { id, result } = await answer;
      if (id !== index || result?.outcome.optionId !== 'allow') throw new Error(`Approval ${index} was not granted.`);
    }
  },
  message() {
    batch += say(prose(size));
  },
};

/** A question, a tool call and an answer, in turn. */
function replayed(index) {
  if (index % 3 === 0) return update({ sessionUpdate: 'user_message_chunk', content: { type: 'text', text: PROSE } });
  return index % 3 === 1 ? toolFrames(index) : say(prose(TOOL_OUTPUT_LENGTH));
}

const RESULTS = {
  initialize: () => ({ protocolVersion: 1, agentCapabilities: load === 'history' ? { loadSession: true } : {} }),
  'session/load': () => flood(replayed),
  'session/new': () => ({ sessionId }),
  async 'session/prompt'() {
    await TURNS[load]();
    return { stopReason: 'end_turn' };
  },
};

createInterface({ input: process.stdin }).on('line', async (line) => {
  const message = JSON.parse(line);
  if (!message.method) return onAnswer(message);
  if (message.id === undefined) return;
  const result = (await RESULTS[message.method]?.()) ?? {};
  batch += frame({ id: message.id, result });
  await flush();
});
