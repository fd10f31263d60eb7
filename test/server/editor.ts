import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { createInterface } from 'node:readline';
import Ajv from 'ajv';
import { expect, onTestFinished } from 'vitest';
import { machine } from '../cli/command.js';

const schemaFile = createRequire(import.meta.url).resolve('@agentclientprotocol/sdk/schema/v1/schema.json');
const { $defs } = JSON.parse(readFileSync(schemaFile, 'utf8'));
const ajv = new Ajv({ strict: false, validateFormats: false, inlineRefs: false, code: { optimize: false } });
ajv.addSchema({ $defs }, 'acp');

/** What is wrong with a message of the agent's side, by the published schema and with no repairs. */
function problemWith(message, answeredMethod: string | undefined) {
  const [method, suffix, value] = message.method
    ? [message.method, message.id === undefined ? 'Notification' : 'Request', message.params]
    : [answeredMethod, 'Response', message.result];
  const name = message.error
    ? 'Error'
    : Object.keys($defs).find((name) => $defs[name]['x-method'] === method && name.endsWith(suffix));
  const isValid = message.jsonrpc === '2.0' && name && ajv.validate(`acp#/$defs/${name}`, message.error ?? value);
  return isValid ? [] : [`${JSON.stringify(message).slice(0, 500)}: ${ajv.errorsText()}`];
}

export const choose = (optionId: string) => () => ({ outcome: { outcome: 'selected', optionId } });

/** Starts `serve` as an editor does. The test fails if anything that it sends is invalid. */
export function startEditor(flags: string[], { user = machine(), handlers = {} } = {}) {
  const { child, output, ended } = user.start('serve', ...flags);
  const received = [];
  const problems = [];
  const waiting = new Map();
  let lastId = 0;
  const write = (line: string) => child.stdin.write(`${line}\n`);
  const send = (message) => write(JSON.stringify({ jsonrpc: '2.0', ...message }));
  child.stdin.on('error', () => {});
  onTestFinished(() => expect(problems).toEqual([]));

  createInterface({ input: child.stdout }).on('line', async (line) => {
    const message = JSON.parse(line);
    const { id, method, params, result, error } = message;
    received.push(message);
    problems.push(...problemWith(message, waiting.get(id)?.method));
    if (!method) waiting.get(id)?.[error ? 'reject' : 'resolve'](error ?? result);
    else if (id !== undefined) send({ id, result: await handlers[method]?.(params) });
  });

  function request(method: string, params) {
    send({ id: ++lastId, method, params });
    return new Promise((resolve, reject) => {
      waiting.set(lastId, { method, resolve, reject });
      ended.then(({ stderr }) => reject(new Error(`serve has ended. ${stderr}`)));
    });
  }

  const calls = (name: string) => received.filter(({ method }) => method === name).map(({ params }) => params);

  function session(sessionId: string, opened = {}) {
    const updates = (kind?: string) =>
      calls('session/update')
        .filter((params) => params.sessionId === sessionId && (!kind || params.update.sessionUpdate === kind))
        .map(({ update }) => update);
    // Every scripted agent gets this one warning.
    const text = () =>
      updates('agent_message_chunk')
        .flatMap(({ content: { text = '' } }) => (text.includes('is not a known agent') ? [] : text))
        .join('');
    const prompt = (given) =>
      request('session/prompt', { sessionId, prompt: Array.isArray(given) ? given : [{ type: 'text', text: given }] });
    /** Resolves to the text that came during the turn. */
    async function ask(given) {
      const before = text().length;
      expect(await prompt(given)).toMatchObject({ stopReason: 'end_turn' });
      return text().slice(before);
    }
    const cancel = () => send({ method: 'session/cancel', params: { sessionId } });
    return { ...opened, sessionId, updates, text, prompt, ask, cancel };
  }

  const place = { cwd: user.cwd, mcpServers: [] };
  return {
    ...{ user, child, output, ended, received, write, send, request, calls },
    initialize: (clientCapabilities = {}) => request('initialize', { protocolVersion: 1, clientCapabilities }),
    open: (more = {}) =>
      request('session/new', { ...place, ...more }).then((opened) => session(opened.sessionId, opened)),
    load: (sessionId: string, more = {}) =>
      request('session/load', { ...place, sessionId, ...more }).then((opened) => session(sessionId, opened)),
    leave() {
      child.stdin.end();
      return ended;
    },
  };
}

/** An editor with one open session. */
export async function openEditor(flags: string[], { capabilities = {}, opening = {}, ...options } = {}) {
  const editor = startEditor(flags, options);
  const offered = await editor.initialize(capabilities);
  return { editor, offered, session: await editor.open(opening) };
}
