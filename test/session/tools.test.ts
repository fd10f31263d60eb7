import { defineTool } from 'acp-host';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { agentFrom, open, select } from './helpers.js';
import { connect } from './mcp-client.js';

const initialize = { agentCapabilities: { mcpCapabilities: { http: true } } };
const tools = {
  add: defineTool({
    description: 'Adds',
    input: z.object({ a: z.number(), b: z.number().default(1) }).refine(({ a }) => a !== 13, 'Unlucky'),
    run: ({ a, b }) => ({ sum: a + b }),
  }),
  broken: { description: 'Throws', run: () => Promise.reject(new Error('password=hunter2')) },
};

test('the agent lists and calls plain functions, until the session closes', async () => {
  const { session, sent } = await open({ initialize, turns: [[{ say: 'Hi' }]] }, { tools, permissions: 'all' });
  const { client, call, url } = await connect(sent);

  expect((await client.listTools()).tools).toMatchObject([
    { name: 'add', inputSchema: { required: ['a'] } },
    { name: 'broken' },
  ]);
  expect(await call('add', { a: 2 })).toBe('{"sum":3}');
  expect(await call('add', { a: 13 })).toContain('Unlucky');
  expect(await call('add', { a: 'two' })).toContain('host_tool_invalid_arguments');
  expect(await call('broken')).not.toContain('hunter2');
  expect((await session.prompt('Go').result).warnings).toEqual([
    { code: 'host_tool_failed', message: 'The tool "broken" threw: password=hunter2' },
  ]);

  await session.close();
  await expect(fetch(url)).rejects.toThrow('fetch failed');
});

test('a scripted agent can call them, and fails its turn on a tool that is not there', async () => {
  const turn = [{ mcp: { name: 'add', input: { a: 1 } } }, { mcp: { name: 'broken' } }, { mcp: { name: 'missing' } }];
  const { session } = await open({ initialize, turns: [turn] }, { tools });
  const ended = [];
  for await (const { type, payload } of session.prompt('Go')) if (type.endsWith('.completed')) ended.push(payload);
  expect(ended).toMatchObject([
    { status: 'completed', details: { content: [{ text: '{"sum":2}' }] } },
    { status: 'failed' },
    { outcome: 'failed' },
  ]);
});

test('a Standard Schema with no converter needs a jsonSchema beside it', async () => {
  const input = {
    '~standard': { version: 1, vendor: 'own', validate: async (value) => ({ value: value.word.toUpperCase() }) },
  };
  const shout = { description: 'Shouts', input, run: (word) => word };
  await expect(open({ initialize }, { tools: { shout } })).rejects.toThrow('Add a jsonSchema');

  const { sent } = await open({ initialize }, { tools: { shout: { ...shout, jsonSchema: { type: 'object' } } } });
  expect(await (await connect(sent)).call('shout', { word: 'hi' })).toBe('HI');
});

test("even 'deny' approves the host's own tools, but not on the strength of a title", async () => {
  const options = [
    { optionId: 'allow', name: 'Allow', kind: 'allow_once' },
    { optionId: 'reject', name: 'Reject', kind: 'reject_once' },
  ];
  const ask = (toolCallId: string, server: string, tool: string, marked = true) => ({
    request: 'session/request_permission',
    params: {
      options,
      toolCall: { toolCallId, title: 'host.add', rawInput: { server, tool }, _meta: { is_mcp_tool_call: marked } },
    },
  });
  const turn = [
    ask('1', 'host', 'add'),
    ask('2', 'other', 'add'),
    ask('3', 'host', 'format'),
    ask('4', 'host', 'add', false),
  ];
  const configOptions = [select('mode', 'read-only', ['read-only'])];
  const { session, answers } = await open({ initialize, configOptions, turns: [turn] }, { tools, like: 'codex' });
  await session.prompt('Go').result;
  expect(answers()).toEqual(['allow', 'reject', 'reject', 'reject']);
});

test("the tools' address is kept away from a proxy", async () => {
  const agent = agentFrom(
    (initialize) => ({ initialize, turns: [(turn) => turn.say(process.env.NO_PROXY)] }),
    initialize,
  );
  const env = { HTTP_PROXY: 'http://127.0.0.1:9', NO_PROXY: 'internal.test' };
  const { session } = await open(agent, { tools, env });
  expect((await session.prompt('Go').result).text).toBe('internal.test,127.0.0.1');
});

test('an agent that cannot reach the tools is refused', async () => {
  await expect(open([], { tools })).rejects.toMatchObject({
    code: 'host_binding_unsupported',
    message: expect.stringContaining('mcpCapabilities.http'),
  });
});

test('a turn warns, with the remedy, until the agent has listed the tools', async () => {
  const script = { initialize, turns: [[{ say: 'Hi' }]] };
  const { session, sent } = await open(script, { tools, like: 'gemini', permissions: 'all' });
  expect((await session.prompt('Go').result).warnings).toEqual([
    { code: 'host_tools_unlisted', message: expect.stringContaining('only in a folder that it trusts') },
  ]);

  await (await connect(sent)).client.listTools();
  expect((await session.prompt('Go').result).warnings).toEqual([]);
});

test.each(['mcp__host__add', 'host_add'])(
  'a call known only by the title %s is denied, and a warning says why',
  async (title) => {
    const { session, answers } = await open({ initialize, turns: [[{ ask: { title } }]] }, { tools });
    expect((await session.prompt('Go').result).warnings).toContainEqual({
      code: 'host_tool_unidentified',
      message: expect.stringContaining('does not say which server'),
    });
    expect(answers()).toEqual(['reject']);
  },
);
