import { AgentOutcomeUnknownError, openSession } from 'acp-host';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { chunk, ending, line, response, update, wireAgent } from './wire-agent.js';

const PROMPT_ID = 2;
const RUNS = { seed: 20_260_817, numRuns: 400 };

const words = fc.string({ unit: 'grapheme', minLength: 1, maxLength: 12 });
const step = fc.oneof(
  words.map((text) => [chunk(text)]),
  words.map((text) => [update({ sessionUpdate: 'agent_thought_chunk', content: { type: 'text', text } })]),
  fc
    .nat(999)
    .map((number) => [
      update({ sessionUpdate: 'tool_call', toolCallId: `t${number}`, title: 'Read', kind: 'read' }),
      update({ sessionUpdate: 'tool_call_update', toolCallId: `t${number}`, status: 'completed' }),
    ]),
);
const turns = fc
  .tuple(words, fc.array(step, { maxLength: 6 }), fc.constantFrom('end_turn', 'max_tokens', 'refusal', 'cancelled'))
  .map(([first, steps, reason]) => [chunk(first), ...steps.flat(), ending(PROMPT_ID, reason)]);

const json = JSON.stringify;
const before = (extra: unknown) => (message) => (typeof extra === 'string' ? extra : line(extra)) + line(message);
const rewrite = (from: RegExp, to: string) => (message) => line(message).replace(from, to);

/** Each turns a message into output that means the same. Some change only certain messages. */
const ODDITIES = {
  'a log line': before('Listening on a port\n'),
  'a JSON log line': before({ method: 'GET', path: '/health', status: 200 }),
  'a JSON log line with an ID': before({ id: PROMPT_ID, level: 'info' }),
  'a response to nothing': before(response('reload', {})),
  'a second response': before(response(0, { protocolVersion: 1 })),
  'an error for a notification': before({ jsonrpc: '2.0', id: null, error: { code: -32601, message: 'No' } }),
  'an unknown control': before({ jsonrpc: '2.0', method: '$/progress', params: {} }),
  'an invalid plan': before(update({ sessionUpdate: 'plan' })),
  'an invalid request': (message) =>
    before({ jsonrpc: '2.0', id: crypto.randomUUID(), method: 'terminal/output', params: {} })(message),
  'a new kind of update': before(update({ sessionUpdate: 'weather' })),
  'a new kind of media': before(update({ sessionUpdate: 'agent_message_chunk', content: { type: 'video' } })),
  'a batch': (message) => line([message]),
  'text after the message': (message) => `${json(message)} done\n`,
  'a log glued on': (message) => `${json(message)}{"level":"info"}\n`,
  'a raw tab': (message) => `${json({ ...message, note: 'a\tb' }).replace('a\\tb"}', 'a\tb"}')}\n`,
  'another version': (message) => line({ ...message, jsonrpc: '1.0' }),
  'a null error': (message) => line({ ...message, error: null }),
  'a bad byte': (message) =>
    Buffer.concat([Buffer.from('{"note":"\xe9",', 'latin1'), Buffer.from(line(message).slice(1))]),
  'an ID as text, or on an update': (message) =>
    line({ ...message, id: message.method ? crypto.randomUUID() : `${message.id}` }),
  'a name in snake case': (message) =>
    line(message).replace('"sessionUpdate"', '"session_update"').replace('"stopReason"', '"stop_reason"'),
  'no session ID': rewrite(/"sessionId":"s",/, ''),
  'no title': rewrite(/"title":"Read",/, ''),
  'text for a block': (message) => {
    const fields = message.params?.update;
    return line(fields?.content ? update({ ...fields, content: fields.content.text }) : message);
  },
};

/** Each damages one message, so that what the agent said or how it ended is in doubt. `at` is between 0 and 1. */
const DAMAGE = {
  'a cut': (message, at) => `${json(message).slice(0, 12 + Math.floor(at * (json(message).length - 13)))}\n`,
  'a death in mid-line': (message, at) => [json(message).slice(0, Math.floor(at * (json(message).length - 1))), 'exit'],
  'a prefix': (message) => `debug: ${line(message)}`,
  'a lost quote': (message) => line(message).replace(/"(params|result)"/, '"$1'),
  'no body': (message) =>
    line(message.method ? update({ sessionUpdate: message.params.update.sessionUpdate }) : response(PROMPT_ID, {})),
  'a bad byte in a name': (message) =>
    Buffer.from(line(message).replace(/(session|stop)(?=[A-Z])/, '$1\xe9'), 'latin1'),
  'a result and an error': (message) =>
    line({ ...message, result: message.result ?? {}, error: { code: 1, message: 'No' } }),
  'a wrong value': (message) => line(message.method ? chunk({ parts: 2 }) : ending(PROMPT_ID, 'finished')),
  'a wrong ID': (message) =>
    line(message.method ? { ...message, params: { ...message.params, sessionId: 7 } } : { ...message, id: 99 }),
};

async function run(cwd: string, outputs: unknown[]) {
  const exit = outputs.indexOf('exit');
  const { connect } = wireAgent({ 'session/prompt': () => (exit < 0 ? outputs : outputs.slice(0, exit + 1)) });
  const session = await openSession({ agent: { connect }, cwd, permissions: 'all' });
  return session.prompt('Go').result.finally(() => session.close());
}

test('harmless oddities change neither the text nor the outcome, and are reported', async () => {
  const cwd = temporaryFolder();
  const unused = new Set(Object.keys(ODDITIES));
  const choices = fc.array(fc.option(fc.constantFrom(...unused)), { minLength: 1, maxLength: 14 });
  await fc.assert(
    fc.asyncProperty(turns, choices, async (messages, names) => {
      const odd = messages.map((message, index) => (ODDITIES[names[index]] ?? line)(message));
      const applied = names.filter((_name, index) => index < messages.length && odd[index] !== line(messages[index]));
      for (const name of applied) unused.delete(name);
      const { text, outcome, reason, warnings } = await run(cwd, messages);
      const result = await run(cwd, odd);
      expect(result).toMatchObject({ text, outcome, reason });
      expect([warnings.length, result.warnings.length > 0]).toEqual([0, applied.length > 0]);
    }),
    RUNS,
  );
  expect([...unused]).toEqual([]);
}, 60_000);

test('a transcript or an ending that is cut or corrupted is never completed', async () => {
  const cwd = temporaryFolder();
  const fraction = fc.double({ min: 0, max: 1, noNaN: true });
  await fc.assert(
    fc.asyncProperty(
      turns,
      fc.nat(),
      fc.constantFrom(...Object.keys(DAMAGE)),
      fraction,
      async (messages, which, name, at) => {
        const damaged = messages.flatMap((message, index) =>
          index === which % messages.length ? DAMAGE[name](message, at) : message,
        );
        const ended = await run(cwd, damaged).catch((error) => error);
        expect(ended instanceof AgentOutcomeUnknownError || ended.outcome === 'failed').toBe(true);
      },
    ),
    RUNS,
  );
}, 60_000);
