import { SpanKind, SpanStatusCode } from '@opentelemetry/api';
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';
import { scriptedAgent } from 'acp-host/testing';
import { beforeEach, expect, test } from 'vitest';
import { open, select } from './helpers.js';

const exporter = new InMemorySpanExporter();
const provider = new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] });
provider.register();
const tracer = provider.getTracer('test');
beforeEach(() => exporter.reset());

const spans = () => exporter.getFinishedSpans();
const named = (name: string) => spans().find((span) => span.name === name);
const tree = () =>
  spans().map(
    ({ name, parentSpanContext }) =>
      `${spans().find((span) => span.spanContext().spanId === parentSpanContext?.spanId)?.name} > ${name}`,
  );
const work = [
  { ask: { title: 'cat SECRET', kind: 'execute', input: { command: 'cat SECRET' }, output: 'SECRET' } },
  { say: 'SECRET' },
  {
    respond: {
      stopReason: 'end_turn',
      usage: { inputTokens: 10, cachedReadTokens: 90, outputTokens: 5, totalTokens: 105 },
    },
  },
];

test("a completed turn is a span under the caller's, with its tool and approval, and no content", async () => {
  const { session } = await open(
    { turns: [work], configOptions: [select('model', 'small', ['small'])] },
    { tracer, permissions: 'all' },
  );
  await tracer.startActiveSpan('job', (job) => session.prompt('SECRET').result.finally(() => job.end()));

  expect(tree()).toEqual(['invoke_agent agent > execute_tool execute', 'job > invoke_agent agent', 'undefined > job']);
  expect(named('invoke_agent agent')).toMatchObject({
    kind: SpanKind.CLIENT,
    status: { code: SpanStatusCode.UNSET },
    attributes: {
      'gen_ai.operation.name': 'invoke_agent',
      'gen_ai.conversation.id': session.binding.conversationId,
      'gen_ai.request.model': 'small',
      'gen_ai.response.finish_reasons': ['end_turn'],
      'gen_ai.usage.input_tokens': 100,
      'acp_host.outcome': 'completed',
    },
    events: [{ name: 'acp_host.approval', attributes: { 'acp_host.decision': 'approved' } }],
  });
  expect(
    JSON.stringify(spans().map(({ name, attributes, events, status }) => [name, attributes, events, status])),
  ).not.toContain('SECRET');
});

test('traceContent adds the prompt, the answer, the arguments and the result', async () => {
  const { session } = await open(work, { tracer, traceContent: true, permissions: 'all' });
  await session.prompt('SECRET').result;
  const withContent = spans().flatMap(({ attributes }) =>
    Object.keys(attributes).filter((name) => String(attributes[name]).includes('SECRET')),
  );
  expect(withContent).toEqual([
    'gen_ai.tool.call.arguments',
    'gen_ai.tool.call.result',
    'gen_ai.input.messages',
    'gen_ai.output.messages',
  ]);
});

test.each([
  ['canceled', { stop: 'cancelled' }, undefined],
  ['failed', { fail: {} }, 'provider_internal_error'],
  ['unknown', { crash: {} }, 'acp_provider_peer_closed'],
])('a turn whose outcome is %s ends its span, and that of its open tool', async (outcome, ending, errorType) => {
  const { session } = await open([{ tool: { title: 'Slow', status: 'in_progress' } }, ending], { tracer });
  await session.prompt('Go').result.catch(() => {});
  const { attributes, status } = named('invoke_agent agent');
  expect([attributes['acp_host.outcome'], attributes['error.type'], status.code === SpanStatusCode.ERROR]).toEqual([
    outcome,
    errorType,
    Boolean(errorType),
  ]);
  expect(named('execute_tool other').attributes['acp_host.status']).toBe(outcome);
});

test("a delegate's run is a child of the turn", async () => {
  const child = scriptedAgent([{ tool: { title: 'Read', kind: 'read' } }]);
  const delegate = { mcp: { name: 'delegate_task', input: { operationId: 'one', target: 'helper', prompt: 'Work' } } };
  const { session } = await open(
    { initialize: { agentCapabilities: { mcpCapabilities: { http: true } } }, turns: [[delegate]] },
    { tracer, permissions: 'all', delegates: [{ agent: { connect: child.createConnection, name: 'helper' } }] },
  );
  await session.prompt('Go').result;
  await expect
    .poll(tree)
    .toEqual(
      expect.arrayContaining(['invoke_agent agent > invoke_agent helper', 'invoke_agent helper > execute_tool read']),
    );
});

test('a tracer that throws harms nothing', async () => {
  const startSpan = () => {
    throw new Error('Broken');
  };
  const { session } = await open(work, { tracer: { startSpan }, permissions: 'all' });
  expect((await session.prompt('Go').result).outcome).toBe('completed');
});
