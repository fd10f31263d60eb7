import { expect, test, vi } from 'vitest';
import { instanceId } from './host.js';
import { INTERNAL, INVALID_PARAMS, later, openPuppet, releaseAfter, slowCallback, warningsOf } from './puppet.js';

const PARAMS = { mode: 'url', elicitationId: 'link-1', url: 'https://accounts.invalid/link?a=1', message: 'Link it.' };

const ask = (turn, params = {}, options = {}) => turn.request('elicitation/create', { ...PARAMS, ...params }, options);
const completion = (elicitationId = 'link-1') => ({ method: 'elicitation/complete', params: { elicitationId } });
const leaseOf = (decision, failures = 0) => ({
  decision: Promise.resolve(decision),
  complete: vi.fn(),
  release: releaseAfter(failures),
});
const openWith = (lease, limits = {}) => openPuppet({ host: { url: () => lease }, limits });
/** The host has read all that the agent sent before this. */
const roundTrip = (turn) => turn.request('_ping').catch(() => {});

test('the agent is answered only once the person has decided, and the lease lasts until completion', async () => {
  const [decision, answered] = [later(), vi.fn()];
  const lease = leaseOf(decision.promise);
  const url = vi.fn(() => lease);
  const { turn } = await openPuppet({ host: { url } });
  const response = ask(turn).finally(answered);
  await roundTrip(turn);
  const { mode: _mode, ...shown } = PARAMS;

  expect(url.mock.calls).toMatchObject([[{ ...shown, instanceId, scope: { kind: 'session' } }]]);
  expect(answered).not.toHaveBeenCalled();
  decision.resolve('accept');
  expect(await response).toEqual({ action: 'accept' });
  await turn.raw([completion('unknown')]);
  await roundTrip(turn);
  expect(lease.release).not.toHaveBeenCalled();

  await turn.raw([completion(), completion()]);
  await lease.release.called;
  expect(lease.complete).toHaveBeenCalledOnce();
});

test('a completion in one write with the end of the turn is still passed on', async () => {
  const lease = leaseOf('accept');
  const { turn } = await openWith(lease);
  await ask(turn);
  await turn.raw([completion(), { id: turn.id, result: { stopReason: 'end_turn' } }]);
  await lease.release.called;

  expect(lease.complete).toHaveBeenCalledOnce();
});

test('an ID is refused while it is outstanding, and free as soon as it completes', async () => {
  const lease = { ...leaseOf('accept'), complete: () => later().promise };
  const { turn } = await openWith(lease);
  await ask(turn);

  await expect(ask(turn)).rejects.toMatchObject(INVALID_PARAMS);
  await turn.raw([completion()]);
  expect(await ask(turn)).toEqual({ action: 'accept' });
});

test.each(['decline', 'cancel'])('a %s is released at once, and no completion counts as consent', async (action) => {
  const decision = later();
  const lease = leaseOf(decision.promise);
  const { turn } = await openWith(lease);
  const response = ask(turn);
  await turn.raw([completion()]);
  await roundTrip(turn);
  decision.resolve(action);

  expect(await response).toEqual({ action });
  await lease.release.called;
  expect(lease.complete).not.toHaveBeenCalled();
});

test('an accepted URL that never completes is released when the turn ends', async () => {
  const lease = leaseOf('accept');
  const { turn, endTurn } = await openWith(lease);
  await ask(turn);
  await endTurn();
  await lease.release.called;

  expect(lease.complete).not.toHaveBeenCalled();
  await expect(ask(turn)).rejects.toMatchObject(INVALID_PARAMS);
});

test('a URL that the agent withdraws is released', async () => {
  const [lease, withdraw] = [leaseOf(later().promise), new AbortController()];
  const { turn } = await openWith(lease);
  const response = ask(turn, {}, { signal: withdraw.signal });
  await roundTrip(turn);
  withdraw.abort();

  await expect(response).rejects.toMatchObject({ code: -32800 });
  await lease.release.called;
});

test.each([
  'file:///project/a',
  'javascript:alert(1)',
  'https://a.invalid/\u001b[2J',
  'https://a.invalid/\u202egpj',
  'https://[',
])('what is not a plain web URL never reaches the host (%#)', async (address) => {
  const url = vi.fn();
  const { turn, endTurn } = await openPuppet({ host: { url } });

  await expect(ask(turn, { url: address })).rejects.toMatchObject(INVALID_PARAMS);
  expect(warningsOf(await endTurn())).toContain('url_refused');
  expect(url).not.toHaveBeenCalled();
});

test('without host.url the request fails, with a warning', async () => {
  const { turn, endTurn } = await openPuppet();

  await expect(ask(turn)).rejects.toMatchObject(INVALID_PARAMS);
  expect(warningsOf(await endTurn())).toContain('interaction_unsupported');
});

test('a decision that is none of the three is not consent', async () => {
  const lease = leaseOf(true);
  const { turn } = await openWith(lease);

  await expect(ask(turn)).rejects.toMatchObject(INTERNAL);
  await lease.release.called;
});

test('a lease that is still being acquired takes a place', async () => {
  const url = slowCallback();
  const { turn } = await openPuppet({ host: { url }, limits: { maxPendingRequests: 1 } });
  const first = ask(turn);

  await expect(ask(turn, { elicitationId: 'link-2' })).rejects.toThrow('Too many URLs');
  url.answer(leaseOf('decline'));
  expect(await first).toEqual({ action: 'decline' });
});

test('a lease that comes after the cancel fails the close until it is released, though its decision rejects', async () => {
  const url = slowCallback();
  const { session, turn, cancelTurn } = await openPuppet({ host: { url }, limits: { hostOperationTimeoutMs: 200 } });
  const response = ask(turn);
  const { signal } = await url.called;
  await cancelTurn();

  expect([signal.aborted, await response]).toEqual([true, { action: 'cancel' }]);
  await expect(session.close()).rejects.toMatchObject({ code: 'acp_host_operation_timeout' });
  const lease = leaseOf(Promise.reject(signal.reason));
  url.answer(lease);
  await session.close();
  expect(lease.release).toHaveBeenCalledOnce();
});

test('a release that fails stays owned, and each close tries it again', async () => {
  const lease = leaseOf('decline', 2);
  const { session, turn } = await openWith(lease);
  await ask(turn);

  await expect(session.close()).rejects.toThrow('Still in use');
  await session.close();
  expect(lease.release).toHaveBeenCalledTimes(3);
});
