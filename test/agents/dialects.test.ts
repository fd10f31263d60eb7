import { findKnownAgent, knownAgents } from 'acp-host/agents';
import { parseAgentError } from 'acp-host/protocol';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';

const dialect = (name) => findKnownAgent(name).dialect;

describe('failures', () => {
  test.each([
    ['claude', { code: -32603, data: { errorKind: 'rate_limit' } }, 'rate_limited'],
    ['claude', { code: -32603, data: { errorKind: 'overloaded' } }, 'overloaded'],
    ['claude', { code: -32603, data: { errorKind: 'billing_error' } }, 'quota_exhausted'],
    ['gemini', { code: 401 }, 'authentication'],
    ['gemini', { code: 429 }, 'rate_limited'],
    ['qwen', { code: -32603, data: { details: '401 secret' } }, 'authentication'],
  ])("%s's %j is %s, with none of its text", (name, error, category) => {
    const failure = parseAgentError(dialect(name).classifyError({ message: 'secret', ...error }));
    expect(failure.category).toBe(category);
    expect(JSON.stringify(failure)).not.toContain('secret');
  });

  test.each([
    ['claude', { data: { errorKind: 'constructor' } }],
    ['gemini', {}],
    ['qwen', { data: { details: 'Line 401 is wrong' } }],
  ])("%s's %j keeps the standard mapping", (name, error) => {
    expect(dialect(name).classifyError({ code: -32603, message: '401', ...error })).toBeUndefined();
  });

  test('of the states of a Codex thread, only a system error is a failure', () => {
    const failure = (type) => dialect('codex').failureInUpdate({ _meta: { codex: { threadStatus: { type } } } });
    expect(parseAgentError(failure('systemError')).code).toBe('agent_system_error');
    expect(failure('idle')).toBeUndefined();
  });
});

describe('MCP calls', () => {
  const claude = (toolName, name, source = 'dynamic') => ({
    _meta: { claudeCode: { toolName, mcpServer: { name, source } } },
  });
  const qwen = (toolName) => ({ _meta: { toolName } });
  const rawInput = { server: 'host', tool: 'add_up' };

  test.each([
    ['claude', claude('mcp__host__add_up', 'host')],
    ['codex', { _meta: { is_mcp_tool_call: true }, rawInput }],
    ['gemini', { _meta: { 'gemini-cli': { mcp: { server_name: 'host', tool_name: 'add_up' } } } }],
    ['qwen', qwen('mcp__host__add_up')],
  ])('%s names the server and the tool', (name, call) => {
    expect(dialect(name).identifyMcpTool(call)).toEqual({ serverName: 'host', toolName: 'add_up' });
  });

  test.each(knownAgents)('$name identifies nothing from what the model writes', ({ dialect }) => {
    const call = { title: 'mcp__host__add_up', rawInput: { ...rawInput, _meta: { is_mcp_tool_call: true } } };
    expect(dialect.identifyMcpTool?.(call)).toBeUndefined();
  });

  test.each([
    ['claude', claude('mcp__host__add_up', 'host', 'project')],
    ['claude', claude('mcp__host__x__add_up', 'host__x')],
    ['qwen', qwen('mcp__host__x__add_up')],
    ['qwen', qwen('mcp__host___add_up')],
    ['qwen', qwen(`mcp__host__${'x'.repeat(44)}_1234567`)],
  ])('%s does not take another server for the host: %j', (name, call) => {
    expect(dialect(name).identifyMcpTool(call)?.serverName).not.toBe('host');
  });
});

describe("Gemini's models", () => {
  const settings = (models) => dialect('gemini').extraSettings({ models });
  const availableModels = [{ modelId: 'auto', name: 'Auto', description: null }];

  test('become a setting', () => {
    expect(settings({ currentModelId: 'auto', availableModels })).toMatchObject([
      { category: 'model', currentValue: 'auto', options: [{ value: 'auto' }], method: 'session/set_model' },
    ]);
  });

  test('include the current one when the list lacks it', () => {
    const [{ options }] = settings({ currentModelId: 'mine', availableModels });
    expect(options.map(({ value }) => value)).toEqual(['auto', 'mine']);
  });
});

test('no dialect throws on, or finds anything in, arbitrary data', () => {
  const property = fc.property(fc.jsonValue(), (data) => {
    for (const { dialect } of knownAgents) {
      expect(dialect.classifyError?.({ code: -32603, message: '', data })).toBeUndefined();
      expect(dialect.failureInUpdate?.({ _meta: data })).toBeUndefined();
      expect(dialect.identifyMcpTool?.({ _meta: data, rawInput: data })).toBeUndefined();
      expect(dialect.extraSettings?.({ models: data }) ?? []).toEqual([]);
    }
  });
  fc.assert(property, { seed: 1 });
});
