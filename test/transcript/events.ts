import { emptyTranscript, reduceTranscript } from 'acp-host/transcript';

export function event(type: string, payload = {}, scope = {}) {
  const occurredAt = '2026-01-01T00:00:00.000Z';
  return { protocolVersion: 10, type, sessionId: 's', turnId: 't', occurredAt, payload, ...scope };
}

export const start = (itemId: string, itemKind = 'assistant_message', scope = {}) =>
  event('item.started', { itemId, itemKind, status: 'in_progress' }, scope);

export const delta = (itemId: string, text: string, scope = {}, streamKind = 'assistant_text') =>
  event('content.delta', { itemId, streamKind, delta: text }, scope);

export const ask = (requestId: string, scope = {}) =>
  event('request.opened', { request: { requestKind: 'approval', requestId, subject: { title: 'rm' } } }, scope);

export const fold = (events, from = emptyTranscript()) => events.reduce(reduceTranscript, from);
