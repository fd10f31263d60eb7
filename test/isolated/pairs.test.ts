import { existsSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { openSession } from 'acp-host';
import { createChatHandler } from 'acp-host/ai-sdk';
import { expect, onTestFinished, test, vi } from 'vitest';
import { agentFlags, KEYS, machine } from '../cli/command.js';
import { root } from '../docs/pages.js';
import { openEditor } from '../server/editor.js';
import { agentFrom, writeFiles } from '../session/helpers.js';
import { temporaryFolder } from '../testing/temporary-folder.js';

const FEATURES = ['sandbox', 'remote', 'delegates', 'resume', 'output', 'steering', 'web'];
const PAIRS = FEATURES.flatMap((one, index) => FEATURES.slice(index + 1).map((other) => [one, other]));
const REFUSALS = {
  'sandbox remote': 'sandbox cannot confine an agent on another machine',
  'remote isolate': /isolate.*machine/,
  'remote undo': 'trackChanges cannot be used with',
  'output web': '"output"',
  'verify web': '"verify"',
};
const CHECK = 'test -f fixed.txt || ! echo Unmended';
const SHARED = [root, realpathSync(`${root}/node_modules`)];
const SCHEMA = { type: 'object', required: ['did'] };

/** Does what each word of its prompt asks, and answers with what it did. Its first answer to a schema is wrong. */
const versatileAgent = () =>
  agentFrom(() => {
    const { rmSync, writeFileSync } = process.getBuiltinModule('node:fs');
    const did = [];
    const steered = new EventTarget();
    const isSteered = new Promise((resolve) => steered.addEventListener('message', resolve));
    async function play(turn) {
      if (turn.text === 'Work') return turn.say('delegates');
      if (/isolate|undo/.test(turn.text)) writeFileSync(`${turn.cwd}/work.txt`, turn.text);
      if (turn.text.includes('verify')) rmSync(`${turn.cwd}/fixed.txt`, { force: true });
      if (turn.text.includes('Unmended')) {
        writeFileSync(`${turn.cwd}/fixed.txt`, '');
        did.push('verify');
      }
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
      return turn.say(JSON.stringify({ did: [...new Set(did)] }));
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

/** What the agent did, by its last answer. */
const didIn = (text: string) => JSON.parse(text.match(/\{"did":.*?\}/g)?.at(-1) ?? text).did;

/** Adds the features that show in the project's folder. */
async function withWorkspace(
  did: string[],
  features: string[],
  cwd: string,
  act: (action: string) => Promise<unknown>,
) {
  const hasWork = () => existsSync(join(cwd, 'work.txt'));
  if (features.includes('isolate')) {
    expect(hasWork()).toBe(false);
    await act('apply');
    if (hasWork()) did.push('isolate');
  }
  if (features.includes('undo')) {
    expect(hasWork()).toBe(true);
    await act('undo');
    if (features.includes('isolate')) await act('apply');
    if (!hasWork()) did.push('undo');
  }
  return did;
}

function sessionOptions(has: (feature: string) => boolean) {
  vi.stubEnv('XDG_STATE_HOME', temporaryFolder());
  onTestFinished(() => void vi.unstubAllEnvs());
  const agent = versatileAgent();
  const sandbox = { read: SHARED, home: temporaryFolder() };
  return {
    agent,
    cwd: temporaryFolder(),
    permissions: 'all',
    ...(has('isolate') && { isolate: true }),
    ...(has('undo') && { trackChanges: true }),
    ...(has('sandbox') && { sandbox }),
    ...(has('remote') && { via: ({ command, args }) => ({ command, args, env: { WRAPPED: '1' } }) }),
    ...(has('delegates') && { delegates: [{ name: 'helper', agent }] }),
  };
}

const promptOptions = (has: (feature: string) => boolean) => ({
  ...(has('output') && { output: SCHEMA }),
  ...(has('verify') && { verify: CHECK }),
});

async function inSession(pair: string[]) {
  const has = (feature: string) => pair.includes(feature);
  const options = sessionOptions(has);
  const earlier = has('resume') ? await openSession(options) : undefined;
  await earlier?.close();
  const session = await openSession({ ...options, resume: earlier?.binding });
  onTestFinished(() => session.close());
  const turn = session.prompt(pair.join(' '), promptOptions(has));
  if (has('steering')) expect(await turn.steer('steering')).toBe(true);
  const { output, text } = await turn.result;
  return withWorkspace(output?.did ?? didIn(text), pair, options.cwd, (action) => session.workspace[action]());
}

async function inWebChat(pair: string[]) {
  const has = (feature: string) => pair.includes(feature);
  const options = { ...sessionOptions(has), ...promptOptions(has) };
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
  const did = ['web', ...didIn(chunks.map(({ delta }) => delta ?? '').join(''))];
  return withWorkspace(did, pair, options.cwd, async (action) => {
    const tokens = await (await chats.fetch(new Request('http://localhost/chat/c/diff'))).json();
    expect((await post(`/c/${action}`, { token: tokens[action] })).status).toBe(200);
  });
}

/** A user whose agents are all the versatile one, and whose `ssh` runs its command here. */
function commandUser(features: string[]) {
  const bin = temporaryFolder();
  const ssh = '#!/bin/sh\ncase " $* " in *" -G "*) exit;; esac\nfor last; do :; done\nWRAPPED=1 exec sh -c "$last"\n';
  writeFileSync(join(bin, 'ssh'), ssh, { mode: 0o755 });
  const user = machine({ PATH: `${bin}:${process.env.PATH}` });
  const agent = agentFlags(versatileAgent());
  writeFiles(user.home, {
    '.config/acp-host/config.json': JSON.stringify({ agents: { helper: { command: agent[1] } } }),
    'schema.json': JSON.stringify(SCHEMA),
  });
  const flagsOf = {
    sandbox: ['--sandbox', ...SHARED.flatMap((path) => ['--allow-read', path])],
    remote: ['--ssh', 'box', '--cwd', user.cwd],
    delegates: ['--delegate', 'helper'],
    output: ['--output-schema', join(user.home, 'schema.json')],
    isolate: ['--isolate'],
    verify: ['--verify', CHECK],
    background: ['--background'],
  };
  const flags = (names = features) => names.flatMap((name) => flagsOf[name] ?? []);
  return { user, agent: [...agent, '-p', 'all'], flags };
}

async function inEditor(features: string[]) {
  const { user, agent, flags } = commandUser(features);
  let { editor, session } = await openEditor([...agent, ...flags()], { user });
  if (features.includes('resume')) {
    await session.ask('Work');
    await editor.request('session/close', { sessionId: session.sessionId });
    session = await editor.load(session.sessionId);
  }
  if (features.includes('steering')) await editor.request('_session/steering', { sessionId: session.sessionId });
  const did = ['serve', ...didIn(await session.ask(features.join(' ')))];
  await withWorkspace(did, features, user.cwd, (action) => session.ask(`/${action}`));
  await editor.leave();
  return did;
}

async function inBackground(features: string[]) {
  const { user, agent, flags } = commandUser(features);
  const place = flags(features.filter((name) => name === 'remote'));
  const job = [...agent, '--session', 'job'];
  const succeed = async (...args: string[]) => {
    const { status, stdout, stderr } = await user.run(args);
    expect(status, stderr).toBe(0);
    return stdout;
  };
  if (features.includes('resume'))
    await succeed('run', ...job, ...flags(features.filter((name) => name === 'sandbox' || name === 'isolate')), 'Work');
  await succeed('run', ...job, ...flags(), features.join(' '));
  onTestFinished(() => user.run(['sessions', 'stop', 'job', ...place]));
  const needsChat = features.some((name) => ['steering', 'isolate', 'undo'].includes(name));
  const chat = needsChat ? user.inTerminal('chat', ...job, ...place) : undefined;
  if (features.includes('steering')) await chat.after('Working', `steering${KEYS.enter}`);
  const did = ['background', ...didIn(await succeed('sessions', 'wait', 'job', ...place))];
  return withWorkspace(did, features, user.cwd, async (action) => {
    await chat.after('›', `/${action}${KEYS.enter}`);
    await chat.after(action === 'undo' ? 'Undo the changes' : 'Apply these changes', 'y');
    await chat.after(action === 'undo' ? 'Undone' : 'Applied');
  });
}

const MORE_PAIRS = ['remote isolate', 'remote verify', 'remote undo', 'verify web'].map((pair) => pair.split(' '));

test.each([...PAIRS, ...MORE_PAIRS])('%s with %s works, or is clearly refused', async (...pair) => {
  const running = pair.includes('web') ? inWebChat(pair) : inSession(pair);
  const refusal = REFUSALS[pair.join(' ')];
  if (refusal)
    await expect(running).rejects.toMatchObject({ code: 'invalid_options', message: expect.stringMatching(refusal) });
  else expect((await running).sort()).toEqual(pair.toSorted());
});

// To save time, each of these runs covers several pairs.
test.each([
  'sandbox isolate verify undo',
  'delegates resume output steering isolate verify undo',
  'web isolate undo',
  'serve delegates resume isolate verify undo',
  'serve sandbox verify undo',
  'serve remote',
  'background delegates resume output steering isolate verify undo',
  'background sandbox verify',
  'background remote',
])('%s work together', async (words) => {
  const features = words.split(' ');
  const host = { web: inWebChat, serve: inEditor, background: inBackground }[features[0]] ?? inSession;
  const did = await host(features);
  expect(did.sort()).toEqual(features.sort());
});

test.each([
  ['output', /unknown option '--output-schema'/],
  ['background', /unknown option '--background'/],
  ['steering', /not found|unknown method/i],
])('serve with %s is clearly refused', async (feature, refusal) => {
  await expect(inEditor([feature])).rejects.toMatchObject({ message: expect.stringMatching(refusal) });
});
