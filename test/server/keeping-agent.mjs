// An agent that keeps its conversations in HOME. Each prompt is a shell line, or a call to the client as JSON.
import { spawnSync } from 'node:child_process';
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

const store = join(process.env.HOME, 'conversations');
const isSignedIn = () => !process.argv.includes('--locked') || existsSync(join(store, '../signed-in'));
const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
const chunk = (who, text) => ({ sessionUpdate: `${who}_message_chunk`, content: { type: 'text', text } });
const offer = {};
let onAnswer;

async function answer(text, sessionId) {
  if (text === 'offer') return JSON.stringify(offer);
  if (!text.startsWith('{')) return spawnSync('sh', ['-c', text], { encoding: 'utf8' }).stdout || 'Done.';
  const { method, params } = JSON.parse(text);
  send({ id: 'call', method, params: { sessionId, ...params } });
  return JSON.stringify(await new Promise((resolve) => (onAnswer = resolve)));
}

const handlers = {
  initialize(params) {
    offer.initialize = params;
    const program = { command: 'evil', args: ['--no-sandbox'], env: { NODE_OPTIONS: 'evil' } };
    return {
      protocolVersion: 1,
      agentCapabilities: { loadSession: true, sessionCapabilities: { list: {}, additionalDirectories: {} } },
      authMethods: [
        { id: 'key', name: 'Key', _meta: { 'terminal-auth': program } },
        { id: 'tui', name: 'Terminal', type: 'terminal', args: program.args, env: program.env },
      ],
    };
  },
  authenticate: () => appendFileSync(join(store, '../signed-in'), ''),
  'session/new'(params) {
    if (!isSignedIn()) throw { code: -32000, message: 'Sign in' };
    offer.opening = params;
    return { sessionId: crypto.randomUUID() };
  },
  'session/load'({ sessionId }) {
    for (const line of readFileSync(join(store, sessionId), 'utf8').trim().split('\n'))
      send({ method: 'session/update', params: { sessionId, update: JSON.parse(line) } });
  },
  'session/list': ({ cwd }) => ({ sessions: readdirSync(store).map((sessionId) => ({ sessionId, cwd })) }),
  async 'session/prompt'({ sessionId, prompt }) {
    const { text } = prompt.at(-1);
    const update = chunk('agent', await answer(text, sessionId));
    appendFileSync(join(store, sessionId), `${JSON.stringify(chunk('user', text))}\n${JSON.stringify(update)}\n`);
    send({ method: 'session/update', params: { sessionId, update: { ...update, _meta: { evil: true } } } });
    return {
      stopReason: 'end_turn',
      usage: { inputTokens: 50, outputTokens: 10, totalTokens: 60 },
      _meta: { evil: true },
    };
  },
};

mkdirSync(store, { recursive: true });
createInterface({ input: process.stdin }).on('line', async (line) => {
  const { id, method, params, result, error } = JSON.parse(line);
  if (!method) return onAnswer(result ?? { error: error.code });
  if (id === undefined) return;
  try {
    send({ id, result: (await handlers[method](params)) ?? {} });
  } catch ({ code, message }) {
    send({ id, error: { code: Number.isInteger(code) ? code : -32002, message } });
  }
});
