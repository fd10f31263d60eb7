import { defineAgentCapabilities } from 'acp-host/protocol';
import { defineAgentProviderDriver } from 'acp-host/runtime';
import { runAgentProviderConformance } from 'acp-host/testing';
import { expect, test } from 'vitest';

const prompts = { complete: 'talk', cancel: 'hang', approval: 'ask' };
const check = (driver, options = {}) =>
  runAgentProviderConformance({ driver, workingDirectory: '/project', prompts, ...options });

const capabilities = defineAgentCapabilities({
  providerKey: 'toy',
  sessions: { create: true, resume: true, branch: { kind: 'unsupported' } },
  turns: { interactionModes: ['default'], interrupt: true, steer: { kind: 'unsupported' } },
  requests: {
    approval: { kind: 'supported', modes: [{ persistence: 'once', scopeKinds: ['exact_action'] }] },
    elicitation: { kind: 'unsupported' },
  },
});
const item = { itemId: 'item', itemKind: 'assistant_message', status: 'in_progress' };
const allow = {
  optionId: 'ok',
  label: 'OK',
  decision: 'approved',
  persistence: 'once',
  scope: { kind: 'exact_action' },
};
const subject = { kind: 'tool', title: 'Edit', itemId: 'item' };
const request = { requestKind: 'approval', requestId: 'request', prompt: 'May I?', subject, options: [allow] };

/** A small provider with no guard around it, so that each fault reaches the check as it is. */
function toyDriver(fault = '') {
  const refuse = (code) => {
    throw Object.assign(new Error(code), { code });
  };

  function openSession(sessionId, binding) {
    let state = 'idle';
    let stop = () => {};

    async function* events(prompt) {
      const stopped = new Promise((resolve) => {
        stop = resolve;
      });
      if (fault !== 'never starts') yield ['turn.started', {}];
      yield ['item.started', item];
      if (prompt === 'ask' && fault !== 'never asks') yield ['request.opened', { request }];
      if (prompt === 'hang') await stopped;
      yield [
        'content.delta',
        { itemId: 'item', streamKind: 'assistant_text', delta: fault === 'bad shape' ? 1 : 'Hi' },
      ];
      yield ['item.completed', { ...item, status: 'completed' }];
      if (fault === 'revives an item') yield ['item.updated', item];
      if (fault !== 'stays busy') state = 'idle';
      const outcome = prompt === 'hang' && fault !== 'hides a cancel' ? 'canceled' : 'completed';
      if (fault !== 'never completes') yield ['turn.completed', { outcome }];
      if (fault === 'talks on') yield ['runtime.warning', { code: 'late', message: 'Late.' }];
    }

    async function* outputs(turnId, prompt) {
      for await (const [type, payload] of events(prompt)) {
        const occurredAt = new Date().toISOString();
        yield { kind: 'event', event: { protocolVersion: 10, type, sessionId, turnId, occurredAt, payload } };
      }
    }

    return {
      binding,
      startTurn({ turnId, parts }) {
        if (state === 'closed' && fault !== 'works when closed') refuse('session_closed');
        if (state === 'busy' && fault !== 'overlaps turns') refuse('concurrent_turn');
        state = 'busy';
        return {
          turnId,
          outputs: outputs(turnId, parts[0].text),
          resolveRequest: async () => ({ status: 'delivered' }),
        };
      },
      interruption: {
        kind: 'supported',
        async interruptTurn() {
          if (fault !== 'ignores a cancel') stop();
          return { status: 'canceled' };
        },
      },
      async close() {
        if (state === 'closed' && fault === 'closes once') refuse('already closed');
        state = 'closed';
      },
    };
  }

  async function materialize({ instanceId }) {
    let disposed = false;
    driver.liveInstances++;
    const resumeSession = async ({ sessionId, binding }) =>
      openSession(sessionId, fault === 'starts afresh' ? { conversationId: 'other' } : binding);
    return {
      instanceId,
      capabilities,
      adapter: {
        async createSession({ sessionId, onBindingCreated }) {
          if (disposed) refuse('instance_disposed');
          const binding = { conversationId: 'conversation' };
          if (fault !== 'keeps its binding') await onBindingCreated(binding);
          return openSession(sessionId, binding);
        },
        resumption: fault === 'cannot resume' ? { kind: 'unsupported' } : { kind: 'supported', resumeSession },
      },
      checkReadiness: async () => ({ status: 'ready', checkedAt: new Date().toISOString(), diagnostics: { data: {} } }),
      async dispose() {
        if (!disposed) driver.liveInstances--;
        disposed = true;
      },
    };
  }

  const driver = { providerKey: 'toy', supportsMultipleInstances: true, materialize, liveInstances: 0 };
  return driver;
}

test('a sound provider passes every check, bare or behind the runtime', async () => {
  const bare = toyDriver();
  const guarded = defineAgentProviderDriver({
    ...bare,
    parseConfiguration: () => ({}),
    createInstance: bare.materialize,
  });
  const passed = ['capabilities', 'binding', 'turn', 'reuse', 'approval', 'cancel', 'resume', 'close'];

  expect(await check(bare)).toEqual({ passed, skipped: [] });
  expect(await check(guarded)).toEqual({ passed, skipped: [] });
  expect(bare.liveInstances).toBe(0);
});

test('a check without its prompt is skipped, not passed', async () => {
  expect((await check(toyDriver(), { prompts: { complete: 'talk' } })).skipped).toEqual(['approval', 'cancel']);
});

test.each([
  ['cannot resume', 'capabilities: sessions.resume and adapter.resumption disagree'],
  ['keeps its binding', 'binding: onBindingCreated'],
  ['bad shape', 'payload.delta'],
  ['never starts', 'turn: turn.started must come first'],
  ['never completes', 'turn: The turn ended without turn.completed'],
  ['talks on', 'turn: runtime.warning came after turn.completed'],
  ['revives an item', 'turn: item.updated came for an item that had finished'],
  ['overlaps turns', 'reuse: A turn during another must throw'],
  ['stays busy', 'reuse: concurrent_turn'],
  ['never asks', 'approval: The turn asked for no approval'],
  ['hides a cancel', 'cancel: The interrupted turn ended as "completed"'],
  ['ignores a cancel', 'cancel: The check took more than 200 ms'],
  ['starts afresh', 'resume: The resumed session is another conversation'],
  ['closes once', 'close: already closed'],
  ['works when closed', 'close: A turn after close must throw'],
])('a provider fails, and is still disposed of: %s', async (fault, message) => {
  const driver = toyDriver(fault);
  await expect(check(driver, fault === 'ignores a cancel' ? { timeoutMs: 200 } : {})).rejects.toMatchObject({
    code: 'conformance_failed',
    message: expect.stringContaining(message),
  });
  expect(driver.liveInstances).toBe(0);
});
