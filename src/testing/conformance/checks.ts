import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';
import { type AgentSessionBinding, parseAgentCapabilities, parseAgentSessionBinding } from '../../protocol/index.js';
import { ignore } from '../../support/cleanup.js';
import { codeOf } from '../../support/errors.js';
import type { ProviderUnderTest } from './provider-under-test.js';

export type Check = (subject: ProviderUnderTest) => Promise<'skipped' | undefined>;

export const CHECKS: Readonly<Record<string, Check>> = {
  async capabilities({ instance, options }) {
    const { providerKey, sessions } = parseAgentCapabilities(instance.capabilities);
    assert(providerKey === options.driver.providerKey, 'The capabilities name another provider.');
    const resumes = instance.adapter.resumption.kind === 'supported';
    assert(sessions.resume === resumes, 'sessions.resume and adapter.resumption disagree.');
    const { status } = await instance.checkReadiness();
    assert(status === 'ready', `The instance is "${status}", not ready.`);
  },

  async binding(subject) {
    const reported: AgentSessionBinding[] = [];
    const session = await subject.open((binding) => reported.push(binding));
    parseAgentSessionBinding(session.binding);
    assert(isDeepStrictEqual(reported, [session.binding]), 'onBindingCreated must get the binding, once.');
  },

  async turn(subject) {
    await subject.complete(subject.startTurn(await subject.open()));
  },

  async reuse(subject) {
    const session = await subject.open();
    const first = subject.startTurn(session);
    assertRefused(() => subject.startTurn(session), 'concurrent_turn', 'A turn during another');
    await subject.complete(first);
    await subject.complete(subject.startTurn(session));
  },

  async approval(subject) {
    const prompt = subject.options.prompts.approval;
    if (!prompt || subject.instance.capabilities.requests.approval.kind === 'unsupported') return 'skipped';
    let approvals = 0;
    await subject.complete(subject.startTurn(await subject.open(), prompt), async (event, turn) => {
      if (event.type !== 'request.opened' || event.payload.request.requestKind !== 'approval') return;
      const { requestKind, requestId, options } = event.payload.request;
      const optionId = options.find(({ decision }) => decision === 'approved')?.optionId;
      assert(optionId !== undefined, 'The approval offers no way to approve.');
      const resolution = { requestKind, requestId, disposition: 'selected', optionId } as const;
      const { status } = await turn.resolveRequest({ resolution });
      assert(status === 'delivered', `The answer was "${status}", not delivered.`);
      approvals++;
    });
    assert(approvals > 0, 'The turn asked for no approval.');
    return undefined;
  },

  async cancel(subject) {
    const prompt = subject.options.prompts.cancel;
    if (!prompt || !subject.instance.capabilities.turns.interrupt) return 'skipped';
    const session = await subject.open();
    let interruption: Promise<{ status: string }> | undefined;
    const { outcome } = await subject.finish(subject.startTurn(session, prompt), (_event, { turnId }) => {
      // Not awaited here: a provider may settle it only once the turn has been read to its end.
      interruption ??= session.interruption.interruptTurn({ turnId, reason: 'user_requested' });
      interruption.catch(ignore);
    });
    assert(outcome === 'canceled', `The interrupted turn ended as "${outcome}".`);
    const status = (await interruption)?.status;
    assert(status === 'canceled' || status === 'accepted', `The interruption of a canceled turn was "${status}".`);
    await subject.complete(subject.startTurn(session));
    return undefined;
  },

  async resume(subject) {
    const { resumption } = subject.instance.adapter;
    if (resumption.kind === 'unsupported') return 'skipped';
    const first = await subject.open();
    await subject.complete(subject.startTurn(first));
    await first.close();
    const stored = parseAgentSessionBinding(JSON.parse(JSON.stringify(first.binding)));
    const resumed = await resumption.resumeSession({ ...subject.opening, binding: stored });
    assert(resumed.binding.conversationId === stored.conversationId, 'The resumed session is another conversation.');
    await subject.complete(subject.startTurn(resumed));
    return undefined;
  },

  async close(subject) {
    const session = await subject.open();
    await Promise.all([session.close(), session.close()]);
    await session.close();
    assertRefused(() => subject.startTurn(session), 'session_closed', 'A turn after close');
    await subject.instance.dispose();
    await subject.instance.dispose();
    await assert.rejects(async () => subject.open(), 'A disposed instance must not open a session.');
  },
};

function assertRefused(attempt: () => unknown, code: string, what: string): void {
  try {
    attempt();
  } catch (error) {
    if (codeOf(error) === code) return;
  }
  assert.fail(`${what} must throw an error with the code "${code}".`);
}
