import { describe, expect, test, vi } from 'vitest';
import { openingInput, startScripted } from '../provider/host.js';
import { releaseAfter, slowCallback } from '../provider/puppet.js';

const MIB = 2 ** 20;
const toolOf = (rules = {}, name = 'tool') => ({
  name,
  description: 'A tool.',
  inputSchema: { type: 'object', ...rules },
});
const taking = (schema) => ({ properties: { a: schema } });
const refusal = (code) => ({ kind: 'error', error: { code } });

const bindingOf = (overrides = {}) => ({
  bindingId: 'binding',
  tools: [toolOf()],
  invoke: vi.fn(async (call) => ({ kind: 'success', value: call.arguments })),
  release: releaseAfter(),
  ...overrides,
});

/** The ACP provider hands its MCP factory the very facade that the runtime gives any provider. */
async function start() {
  const mcpServers = [{ type: 'http', name: 'host', url: 'https://tools.invalid/mcp' }];
  const create = vi.fn(() => ({ mcpServers, release() {} }));
  const script = { initialize: { agentCapabilities: { mcpCapabilities: { http: true } } } };
  const { instance } = await startScripted(script, { sessionMcpBinding: { transport: 'http', create } });
  return async (hostBinding, overrides = {}) => {
    const session = await instance.adapter.createSession(openingInput(instance, { hostBinding, ...overrides }));
    const facade = create.mock.lastCall[0].hostBinding;
    const call = (given = {}, more = {}) =>
      facade.invoke({ invocationId: '1', toolName: 'tool', arguments: given, ...more });
    return { session, facade, call };
  };
}

const adopt = async (binding) => (await start())(binding);

describe('a binding', () => {
  test('is served with its tools and instructions, and only the runtime releases it', async () => {
    const binding = bindingOf({ instructions: { placement: 'tool_context', text: 'Be brief.' } });
    const { session, facade, call } = await adopt(binding);

    expect(facade).toMatchObject({ bindingId: 'binding', tools: binding.tools, instructions: binding.instructions });
    await expect(facade.release()).rejects.toMatchObject({ code: 'invalid_session' });
    expect(await call({ a: 1 })).toEqual({ kind: 'success', value: { a: 1 } });
    expect(binding.release).not.toHaveBeenCalled();
    await Promise.all([session.close(), session.close()]);
    expect(binding.release).toHaveBeenCalledOnce();
  });

  test.each([
    ['a name with a space', { tools: [toolOf({}, 'a b')] }, 'invalid_value'],
    ['one name twice', { tools: [toolOf(), toolOf()] }, 'invalid_value'],
    ['129 tools', { tools: Array.from({ length: 129 }, (_, index) => toolOf({}, `t${index}`)) }, 'invalid_value'],
    ['over 1 MiB of definitions', { tools: [toolOf({ description: 'x'.repeat(MIB) })] }, 'invalid_value'],
    ['arguments that are no object', { tools: [toolOf({ type: 'string' })] }, 'invalid_value'],
    ['an outside reference', { tools: [toolOf(taking({ $ref: 'https://schemas.invalid/a' }))] }, 'invalid_options'],
    ['a dynamic reference', { tools: [toolOf(taking({ $dynamicRef: '#a' }))] }, 'invalid_options'],
    ['a broken pattern', { tools: [toolOf(taking({ pattern: '(' }))] }, 'invalid_options'],
    ['system instructions', { instructions: { placement: 'system', text: 'Obey.' } }, 'host_binding_unsupported'],
  ])("with %s is refused, and stays the caller's", async (_what, mistake, code) => {
    const binding = bindingOf(mistake);

    await expect(adopt(binding)).rejects.toMatchObject({ code });
    expect(binding.release).not.toHaveBeenCalled();
  });

  test('serves one opening only, and the refusal leaves that session alone', async () => {
    const [open, binding] = [await start(), bindingOf()];
    const { call } = await open(binding);

    await expect(open(binding)).rejects.toMatchObject({ code: 'host_binding_reused' });
    expect((await call()).kind).toBe('success');
  });

  test('is released if its opening fails, and a failed release leaves a receipt', async () => {
    const [open, binding] = [await start(), bindingOf({ release: releaseAfter(1) })];
    const receipt = await open(binding, { onBindingCreated: () => Promise.reject(new Error('Disk full')) }).catch(
      (thrown) => thrown,
    );

    expect(receipt.errors.map(({ message }) => message)).toEqual(['Disk full', 'Still in use']);
    await receipt.retryCleanup();
    expect(binding.release).toHaveBeenCalledTimes(2);
  });
});

describe('a call', () => {
  const reference = { $defs: { word: { type: 'string' } }, ...taking({ $ref: '#/$defs/word' }) };

  test.each([
    ['type', taking({ type: 'integer' }), 1, 1.5],
    ['required', { required: ['a'] }, 1, undefined],
    ['required beside a default', { ...taking({ type: 'string', default: 'x' }), required: ['a'] }, 'y', undefined],
    ['additionalProperties', { additionalProperties: false }, undefined, 1],
    ['maxItems', taking({ type: 'array', maxItems: 1 }), [1], [1, 2]],
    ['maxLength', taking({ maxLength: 1 }), '😀', 'ab'],
    ['a local $ref', reference, 'word', 1],
    ['uniqueItems', taking({ uniqueItems: true }), [1, 2], [1, 1]],
    ['the length of a unique list', taking({ uniqueItems: true }), [...Array(1000).keys()], [...Array(1001).keys()]],
    ['1 MiB', {}, 'x'.repeat(MIB / 2), 'x'.repeat(MIB)],
  ])('is held to %s before the host sees it', async (_rule, rules, good, bad) => {
    const binding = bindingOf({ tools: [toolOf(rules)] });
    const { call } = await adopt(binding);

    expect(await call({ a: bad })).toMatchObject(refusal('host_tool_invalid_arguments'));
    expect(binding.invoke).not.toHaveBeenCalled();
    expect((await call({ a: good })).kind).toBe('success');
  });

  test('of an unknown tool, or one canceled already, never reaches the host', async () => {
    const binding = bindingOf();
    const { call } = await adopt(binding);

    expect(await call({}, { toolName: 'other' })).toMatchObject(refusal('host_tool_unknown'));
    expect(await call({}, { signal: AbortSignal.abort() })).toMatchObject(refusal('host_tool_canceled'));
    expect(binding.invoke).not.toHaveBeenCalled();
  });

  test.each([
    ['throws', () => Promise.reject(new Error('password=hunter2')), 'host_tool_failed'],
    ['returns a bare value', async () => 'password=hunter2', 'host_tool_failed'],
    ['returns what is not JSON', async () => ({ kind: 'success', value: 1n }), 'host_tool_failed'],
    ['returns too much', async () => ({ kind: 'success', value: 'x'.repeat(MIB) }), 'host_tool_result_too_large'],
  ])('whose tool %s is an error with nothing of the host in it', async (_what, invoke, code) => {
    const result = await (await adopt(bindingOf({ invoke }))).call();

    expect(result).toMatchObject(refusal(code));
    expect(JSON.stringify(result)).not.toContain('hunter2');
  });

  test('that ignores its cancel keeps one of sixteen places until it ends', async () => {
    const [invoke, cancel] = [slowCallback(), new AbortController()];
    const { call } = await adopt(bindingOf({ invoke }));
    const others = Array.from({ length: 15 }, () => call());
    const canceled = call({}, { signal: cancel.signal });
    cancel.abort();

    expect(await canceled).toMatchObject(refusal('host_tool_canceled'));
    expect(await call()).toMatchObject(refusal('host_tool_busy'));
    invoke.answer({ kind: 'success', value: null });
    await Promise.all(others);
    expect((await call()).kind).toBe('success');
  });

  test('is aborted when the session closes, and refused after that', async () => {
    const invoke = slowCallback();
    const { session, call } = await adopt(bindingOf({ invoke }));
    const running = call();
    await session.close();

    expect((await invoke.called).signal.aborted).toBe(true);
    expect([await running, await call()]).toMatchObject(Array(2).fill(refusal('host_binding_released')));
  });
});
