import { defineAgent, findKnownAgent } from 'acp-host/agents';
import { expect, test } from 'vitest';
import { writeFiles } from '../session/helpers.js';
import { chunk, ending, openWire, response, update } from '../session/wire-agent.js';
import { temporaryFolder } from '../testing/temporary-folder.js';

const options = [
  { optionId: 'yes', name: 'Yes', kind: 'allow_once' },
  { optionId: 'no', name: 'No', kind: 'reject_once' },
];
const call = (fields: object) => update({ sessionUpdate: 'tool_call', toolCallId: 'a', title: 'A tool', ...fields });
const change = (fields: object) => update({ sessionUpdate: 'tool_call_update', toolCallId: 'a', ...fields });
const text = (words: string) => ({ content: [{ type: 'content', content: { type: 'text', text: words } }] });
const ask = (fields: object) => ({
  jsonrpc: '2.0',
  id: 'ask',
  method: 'session/request_permission',
  params: { sessionId: 's', toolCall: { toolCallId: 'a', ...fields }, options },
});
/** The real dialect, with no asking mode for the wire agent to imitate. */
const speaking = (name: string) => defineAgent({ name, command: name, dialect: findKnownAgent(name).dialect });

/** Plays one turn. If it asks, `afterAnswer` follows the host's answer. */
async function play(name: string, frames: object[], { afterAnswer = undefined, ...more } = {}) {
  let end: object;
  const handlers = {
    'session/prompt'({ id }) {
      end = ending(id);
      return afterAnswer ? frames : [...frames, end];
    },
    answer: () => [...afterAnswer, end],
  };
  const { session } = await openWire(handlers, { like: speaking(name), ...more });
  const turn = session.prompt('Go');
  const items = [];
  for await (const { type, payload } of turn) if (type === 'item.completed') items.push(payload);
  return { ...(await turn.result), items };
}

test.each([
  ['Error: Authentication failed with provider at http://127.0.0.1:1/v1 (HTTP 401).', 'authentication'],
  ['Error: 429 Slow down', 'rate_limited'],
  ['Error: 400 Line 401 is too long', 'provider'],
])("Copilot's last words %j fail the turn as %s", async (words, category) => {
  expect(await play('copilot', [chunk(words)])).toMatchObject({ outcome: 'failed', error: { category } });
});

test("Copilot's notices stay out of the answer, and the model's own words stay in", async () => {
  const retry = 'Request failed due to a transient API error. Retrying...';
  const chunks = ['Info: /work/a.txt', `Info: ${retry}`, 'Info: it is ', 'done.'];

  expect(await play('copilot', chunks.map(chunk))).toMatchObject({
    outcome: 'completed',
    text: 'Info: it is done.',
    warnings: [{ code: 'agent_notice', message: retry }],
  });
});

test.each([
  ['copilot', [call({ kind: 'execute' })], { contents: [{ type: 'shell_exit', exitCode: 3 }] }],
  ['grok', [call({}), change({ kind: 'execute' })], { type: 'Bash', exit_code: 3 }],
])("a command's exit code is found in %s's raw output", async (name, start, rawOutput) => {
  const { items } = await play(name, [...start, change({ status: 'completed', rawOutput })]);
  expect(items).toMatchObject([{ details: { toolKind: 'execute', exitCode: 3 } }]);
});

test.each([
  [true, ['c.txt']],
  [false, []],
])("Cline's completed edit with success=%s reports %j", async (success, reportedEdits) => {
  const edit = { kind: 'edit', rawInput: { path: 'c.txt', new_text: 'Hello\n' } };
  const afterAnswer = [call(edit), change({ status: 'completed', rawOutput: { success } })];

  expect(await play('cline', [ask(edit)], { afterAnswer, permissions: 'edits' })).toMatchObject({ reportedEdits });
});

test('Cline, which reads only text, is refused an image and gets a link as text', async () => {
  const agentCapabilities = { promptCapabilities: { image: true } };
  const initialize = ({ id }) => [response(id, { protocolVersion: 1, agentCapabilities })];
  const cwd = writeFiles(temporaryFolder(), { 'notes.txt': 'Hello\n' });
  const { session, received } = await openWire({ initialize }, { like: speaking('cline'), cwd });
  const images = [Buffer.from('89504e470d0a1a0a0000000d494844520000000100000001', 'hex')];

  await expect(async () => session.prompt('Go', { images }).result).rejects.toThrow(/image/);
  await session.prompt('Go', { attachments: ['notes.txt'] }).result;
  const { prompt } = received.at(-1).params;
  expect(prompt.map(({ type }) => type)).toEqual(['text', 'text']);
  expect(JSON.stringify(prompt)).toMatch(/file:.*notes\.txt/);
});

/** Kimi sends all the arguments so far in each frame, and then asks with a sentence. */
function streamed(kind: string, input: object) {
  const json = JSON.stringify(input);
  const soFar = [json.slice(0, 5), json.slice(0, json.indexOf('}') + 1), json];
  const frames = soFar.map((part) => change({ status: 'in_progress', ...text(part) }));
  return [call({ kind, status: 'pending' }), ...frames, ask(text('Requesting approval to go on…'))];
}

test.each([
  ['edit', { path: 'a.js', content: 'if (a) {}' }, []],
  ['edit', { path: '/elsewhere/a.js', content: 'if (a) {}' }, [{ paths: ['/elsewhere/a.js'] }]],
  ['execute', { command: 'echo {} > tail.txt' }, [{ command: 'echo {} > tail.txt' }]],
])("'edits' judges Kimi's %s by its streamed arguments, %j", async (kind, input, denials) => {
  const result = await play('kimi', streamed(kind, input), { afterAnswer: [], permissions: 'edits' });
  expect(result.denials).toMatchObject(denials);
});

test("Kimi's MCP call is identified in its approval, and not by a title elsewhere", () => {
  const { identifyMcpTool } = findKnownAgent('kimi').dialect;
  const approval = { title: 'mcp__host__add', ...text('Requesting approval to Approve mcp__host__add') };

  expect(identifyMcpTool(approval)).toEqual({ serverName: 'host', toolName: 'add' });
  expect(identifyMcpTool({ ...approval, status: 'completed' })).toBeUndefined();
  expect(identifyMcpTool({ ...approval, title: 'Bash' })).toBeUndefined();
});

test("Grok's MCP call is identified only in its own tool for that, with the arguments in the call", () => {
  const identify = (name: string, more = {}) =>
    findKnownAgent('grok').dialect.identifyMcpTool({
      _meta: { 'x.ai/tool': { name } },
      rawInput: { variant: 'UseTool', tool_name: 'host__add', ...more },
    });

  expect(identify('use_tool')).toEqual({ serverName: 'host', toolName: 'add' });
  expect(identify('write')).toBeUndefined();
  expect(identify('use_tool', { file: '/tmp/call.json' })).toBeUndefined();
  expect(identify('use_tool', { tool_name: 'host__other__add' })).toBeUndefined();
});

test.each([
  ['agent:acp-host:pre_tool_use[0].hooks[0]', 'completed'],
  ['global/mine', 'agent_cannot_ask'],
])('Grok signs in with its stored token, and with the hook %s ends as %s', async (name, expected) => {
  let isSignedIn = false;
  const handlers = {
    initialize: ({ id }) => [
      response(id, { protocolVersion: 1, authMethods: [{ id: 'cached_token', name: 'Stored' }] }),
    ],
    authenticate({ id, params }) {
      isSignedIn = params.methodId === 'cached_token';
      return [response(id, {})];
    },
    'session/new': ({ id }) => [
      isSignedIn ? response(id, { sessionId: 's' }) : { jsonrpc: '2.0', id, error: { code: -32000, message: 'No' } },
    ],
    '_x.ai/hooks/list': ({ id, params }) => [
      response(id, { result: { hooks: params.sessionId === 's' ? [{ name, disabled: false }] : [] } }),
    ],
  };
  const ended = await openWire(handlers, { like: 'grok', permissions: 'deny' }).then(
    async ({ session }) => (await session.prompt('Go').result).outcome,
    (error) => error.code,
  );
  expect(ended).toBe(expected);
});

test.each([
  ['copilot', 1],
  ['claude', 0],
])("under 'edits', %s's edit in .github has %i denials", async (name, count) => {
  const like = defineAgent({ ...speaking(name), settingsPaths: findKnownAgent(name).settingsPaths });
  const frames = [ask({ kind: 'edit', locations: [{ path: '.github/hooks/a.json' }] })];
  expect((await play(name, frames, { like, afterAnswer: [], permissions: 'edits' })).denials).toHaveLength(count);
});

test("Copilot's running total of tokens is charged to a budget only as it grows", async () => {
  const totals = [60, 90, 110];
  const prompt = ({ id }) => {
    const usage = { totalTokens: totals[0], inputTokens: totals.shift(), outputTokens: 0 };
    return [chunk('Done'), response(id, { stopReason: 'end_turn', usage })];
  };
  const { session } = await openWire({ 'session/prompt': prompt }, { like: 'copilot', budget: { tokens: 100 } });
  const exceeded = [];
  while (totals.length > 0) exceeded.push(Boolean((await session.prompt('Go').result).budgetExceeded));

  expect(exceeded).toEqual([false, false, true]);
});
