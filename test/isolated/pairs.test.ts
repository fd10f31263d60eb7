import { realpathSync } from 'node:fs';
import { openSession } from 'acp-host';
import { createChatHandler } from 'acp-host/ai-sdk';
import { expect, onTestFinished, test } from 'vitest';
import { root } from '../docs/pages.js';
import { agentFrom } from '../session/helpers.js';
import { temporaryFolder } from '../testing/temporary-folder.js';

const FEATURES = ['sandbox', 'remote', 'delegates', 'resume', 'output', 'steering', 'web'];
const PAIRS = FEATURES.flatMap((one, index) => FEATURES.slice(index + 1).map((other) => [one, other]));
const REFUSALS = { 'sandbox remote': 'sandbox cannot confine an agent on another machine', 'output web': '"output"' };
const SCHEMA = { type: 'object', required: ['did'] };

/** Does what each word of its prompt asks, and answers with what it did. Its first answer to a schema is wrong. */
const versatileAgent = () =>
  agentFrom(() => {
    const did = [];
    const steered = new EventTarget();
    const isSteered = new Promise((resolve) => steered.addEventListener('message', resolve));
    async function play(turn) {
      if (turn.text === 'Work') return turn.say('delegates');
      if (turn.text.includes('steering')) await isSteered;
      if (turn.text.includes('delegates')) {
        const input = { operationId: 'one', target: 'helper', prompt: 'Work' };
        const { taskId } = JSON.parse(await turn.mcp({ name: 'delegate_task', input }));
        did.push(JSON.parse(await turn.mcp({ name: 'task_status', input: { taskId, waitMs: 20_000 } })).result.text);
      }
      if (turn.text.includes('JSON Schema')) return turn.say('Not yet');
      if (turn.text.includes('corrected JSON')) did.push('output');
      if (process.env.WRAPPED) did.push('remote');
      if (process.ppid < 10) did.push('sandbox');
      return turn.say(JSON.stringify({ did }));
    }
    const handlers = {
      'session/load': () => void did.push('resume'),
      '_session/steering'({ params }) {
        did.push(params.prompt[0].text);
        setImmediate(() => steered.dispatchEvent(new Event('message')));
        return { outcome: 'injected' };
      },
    };
    const agentCapabilities = { loadSession: true, mcpCapabilities: { http: true } };
    return { initialize: { agentCapabilities, _meta: { steering: { supported: true } } }, handlers, turns: [play] };
  });

function sessionOptions(has: (feature: string) => boolean) {
  const agent = versatileAgent();
  const sandbox = { read: [root, realpathSync(`${root}/node_modules`)], home: temporaryFolder() };
  return {
    agent,
    cwd: temporaryFolder(),
    permissions: 'all',
    ...(has('sandbox') && { sandbox }),
    ...(has('remote') && { via: ({ command, args }) => ({ command, args, env: { WRAPPED: '1' } }) }),
    ...(has('delegates') && { delegates: [{ name: 'helper', agent }] }),
  };
}

async function inSession(pair: string[]) {
  const has = (feature: string) => pair.includes(feature);
  const options = sessionOptions(has);
  const earlier = has('resume') ? await openSession(options) : undefined;
  await earlier?.close();
  const session = await openSession({ ...options, resume: earlier?.binding });
  onTestFinished(() => session.close());
  const turn = session.prompt(pair.join(' '), has('output') ? { output: SCHEMA } : {});
  if (has('steering')) expect(await turn.steer('steering')).toBe(true);
  const { output, text } = await turn.result;
  return (output ?? JSON.parse(text)).did;
}

async function inWebChat(pair: string[]) {
  const has = (feature: string) => pair.includes(feature);
  const options = { ...sessionOptions(has), ...(has('output') && { output: SCHEMA }) };
  const [store, errors] = [temporaryFolder(), []];
  const serve = () =>
    createChatHandler({
      authorize: () => 'user',
      session: () => options,
      store,
      onError: (error) => errors.push(error),
    });
  let chats = serve();
  onTestFinished(() => chats.close());
  const post = (path: string, body: object) =>
    chats.fetch(new Request(`http://localhost/chat${path}`, { method: 'POST', body: JSON.stringify(body) }));
  const send = (text: string) =>
    post('', { id: 'c', messages: [{ id: text, role: 'user', parts: [{ type: 'text', text }] }] });

  if (has('resume')) {
    await (await send('First')).text();
    await chats.close();
    chats = serve();
  }
  const response = await send(pair.join(' '));
  const steer = async () => (await post('/c/steer', { text: 'steering' })).json();
  if (has('steering')) await expect.poll(steer).toEqual({ steered: true });
  const chunks = [...(await response.text()).matchAll(/^data: (\{.*)/gm)].map(([, json]) => JSON.parse(json));
  if (errors.length > 0) throw errors[0];
  return ['web', ...JSON.parse(chunks.map(({ delta }) => delta ?? '').join('')).did];
}

test.each(PAIRS)('%s with %s works, or is clearly refused', async (...pair) => {
  const running = pair.includes('web') ? inWebChat(pair) : inSession(pair);
  const refusal = REFUSALS[pair.join(' ')];
  if (refusal)
    await expect(running).rejects.toMatchObject({ code: 'invalid_options', message: expect.stringContaining(refusal) });
  else expect((await running).sort()).toEqual(pair.toSorted());
});
