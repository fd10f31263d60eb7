import { codeOf } from '../../support/errors.js';
import { isRecord } from '../../support/options.js';
import { quote } from '../../support/text.js';
import type { AcpSkipReason } from '../diagnostics.js';
import { AcpRpcError, RPC_CODES } from '../errors.js';
import { type Frame, MAY_BE_A_MESSAGE, parseJson } from '../frame.js';
import { type IncomingRequests, isRequestId } from '../incoming-requests.js';
import { markLost } from '../lost-fields.js';
import type { ClientSettings } from '../options.js';
import type { OutgoingRequests } from '../outgoing-requests.js';
import { notifications } from '../validators.js';
import type { Report } from './repair-body.js';
import { splitLine } from './split-line.js';

interface Surroundings {
  readonly settings: ClientSettings;
  readonly outgoing: OutgoingRequests;
  readonly incoming: IncomingRequests;
  readonly report: Report;
  skip(reason: AcpSkipReason, text: string, kind?: string): void;
}

/** Without one of these, the transcript would have a hole, or the agent's mode would be unknown. */
const ESSENTIAL_UPDATE =
  /^((user_message|agent_message|agent_thought)_chunk|tool_call(_update)?|current_mode_update|config_option_update)$/;
const CONTENT_TYPE = /^(text|image|audio|resource|resource_link)$/;
/** These say that a request of ours could not be read, so it will never be answered. */
const UNREADABLE_REQUEST_CODES: readonly unknown[] = [-32700, -32600];
const REPLACEMENT_CHARACTER = '\ufffd';

/**
 * Takes a line or a frame that the router has refused, and works out what the agent meant. Where that is in real
 * doubt, it throws the router's fault again, and the connection ends. A well-formed message never comes here.
 */
export class Tolerance {
  readonly #around: Surroundings;
  #omitsVersion = false;

  constructor(surroundings: Surroundings) {
    this.#around = surroundings;
  }

  /** Finds the messages in a line that is not exactly one. */
  readLine(line: string, wellFormed: boolean, fault: unknown): Frame[] {
    if (!this.#mayTolerate(fault)) throw fault;
    const { settings, report, skip } = this.#around;
    const { objects, rest } = splitLine(line.trim());
    const values = objects.flatMap((text) => parseJson(text, settings));
    // A message behind a prefix may be the message itself, or a log of one that was also sent.
    if (!values.every(isRecord) || MAY_BE_A_MESSAGE.test(rest)) throw fault;
    if (!wellFormed && values.some(hasGarbledStructure)) throw fault;

    const frames = values.filter((value) => this.#isMessage(value));
    if (rest !== '' || frames.length < values.length) skip('not_json_rpc', line);
    if (frames.length === 0) return [];
    if (frames.some(({ jsonrpc }) => jsonrpc !== '2.0')) report('sent a message without "jsonrpc": "2.0"');
    else if (wellFormed) report('sent a line that is not exactly one JSON-RPC message');
    return wellFormed ? frames : frames.filter((frame) => this.#keepGarbled(frame));
  }

  /** Returns the frame to route instead, or nothing if it has been dealt with. */
  repairFrame(frame: Frame, line: string, fault: unknown): Frame | undefined {
    if (!this.#mayTolerate(fault)) throw fault;
    const empty = (['method', 'error', 'params', 'id'] as const).find((name) => frame[name] === null);
    const unused = empty ?? (frame.result === null && (frame.method ?? frame.error) ? 'result' : undefined);
    if (unused) return this.#changed({ ...frame, [unused]: undefined }, `sent a message with "${unused}": null`);
    if (frame.method === undefined) return this.#repairResponse(frame, fault);
    if (typeof frame.method !== 'string' || frame.result !== undefined || frame.error !== undefined) throw fault;
    return this.#repairCall(frame, frame.method, line, fault);
  }

  /** A limit that was passed, or a handler's own failure, stays fatal. */
  #mayTolerate(fault: unknown): boolean {
    const acceptsUnknown = this.#around.settings.unknownExtensionPolicy === 'standard';
    return codeOf(fault) === 'acp_malformed_message' || (acceptsUnknown && codeOf(fault) === 'acp_unknown_method');
  }

  /** JSON without `jsonrpc` is a log line, unless it is exactly an answer to an open request. */
  #isMessage(value: Record<string, unknown>): boolean {
    if ('jsonrpc' in value) return true;
    const shape = Object.keys(value).sort().join();
    if (this.#omitsVersion && /^(id,)?method,params$/.test(shape)) return true;
    const answered = /^(id,result|error,id)$/.test(shape) ? this.#around.outgoing.methodOf(value.id) : undefined;
    this.#omitsVersion ||= answered === 'initialize';
    return answered !== undefined;
  }

  /** Nobody may approve or carry out what they cannot read exactly. */
  #keepGarbled(frame: Frame): boolean {
    if (typeof frame.method === 'string' && frame.id != null && frame.method !== 'session/update') {
      this.#refuse(frame.id, frame.method, 'bytes that are not UTF-8');
      return false;
    }
    const { update } = recordOf(frame.params);
    if (isRecord(update)) markLost(update, 'encoding');
    this.#around.report('sent bytes that are not UTF-8, which were replaced');
    return true;
  }

  #repairResponse(frame: Frame, fault: unknown): Frame | undefined {
    const { outgoing, report } = this.#around;
    const { id, result, error } = frame;
    if (result === undefined && error === undefined) {
      if (outgoing.methodOf(id) === undefined) throw fault;
      return this.#changed({ ...frame, result: {} }, 'sent a response with no result');
    }
    if (outgoing.methodOf(id) !== undefined) {
      if (result !== undefined || isRpcError(error)) throw fault;
      return this.#changed(
        { ...frame, error: toRpcError(error) },
        'sent an error without a numeric code and a message',
      );
    }
    if (typeof id === 'string' && /^\d+$/.test(id) && outgoing.methodOf(Number(id)) !== undefined) {
      return this.#changed({ ...frame, id: Number(id) }, "answered with a request's ID as text");
    }
    const mayEndTurn = 'stopReason' in recordOf(result) && outgoing.sessionId !== undefined && !outgoing.hasSent(id);
    if (mayEndTurn || (id === undefined && UNREADABLE_REQUEST_CODES.includes(recordOf(error).code))) throw fault;
    this.#around.skip('unknown_notification', JSON.stringify(frame));
    report('answered a request that is not open, which was skipped');
    return undefined;
  }

  #repairCall(frame: Frame, method: string, line: string, fault: unknown): Frame | undefined {
    const { outgoing, incoming, report, skip } = this.#around;
    const { id, params } = frame;
    if (id !== undefined && notifications.has(method)) {
      incoming.receive(id, { method, params, bytes: 0 }, () => ({}));
      return this.#changed({ ...frame, id: undefined }, `sent ${method} as a request`);
    }
    const needsSession = method === 'session/update' || method === 'session/request_permission';
    if (needsSession && isRecord(params) && params.sessionId == null && outgoing.sessionId !== undefined) {
      const { sessionId } = outgoing;
      return this.#changed({ ...frame, params: { ...params, sessionId } }, `sent ${method} without "sessionId"`);
    }
    if (id !== undefined) {
      if (!isRequestId(id)) throw fault;
      this.#refuse(id, method, 'a form that the standard does not have');
    } else if (method === 'session/update') {
      const kind = dispensableKindOf(recordOf(recordOf(params).update));
      if (kind === undefined) throw fault;
      skip('invalid_update', line, kind);
    } else {
      skip('unknown_notification', line);
      report(`sent ${quote(method)} in a form that the standard does not have, which was skipped`);
    }
    return undefined;
  }

  #refuse(id: unknown, method: string, flaw: string): void {
    this.#around.incoming.receive(id, { method, params: undefined, bytes: 0 }, () => {
      if (method === 'session/request_permission') return { outcome: { outcome: 'cancelled' } };
      throw new AcpRpcError(RPC_CODES.invalidParams, 'Invalid params');
    });
    this.#around.report(`sent the request ${quote(method)} with ${flaw}, which was refused`);
  }

  #changed(frame: Frame, oddity: string): Frame {
    this.#around.report(oddity);
    return Object.fromEntries(Object.entries(frame).filter(([, member]) => member !== undefined));
  }
}

function dispensableKindOf({ sessionUpdate: kind, content }: Record<string, unknown>): string | undefined {
  if (typeof kind !== 'string') return undefined;
  const { type } = recordOf(content);
  const isNewKindOfMedia = kind.endsWith('_chunk') && typeof type === 'string' && !CONTENT_TYPE.test(type);
  return isNewKindOfMedia || !ESSENTIAL_UPDATE.test(kind) ? kind : undefined;
}

/** A bad byte in a name or an address would send the message to the wrong place. */
function hasGarbledStructure(frame: Record<string, unknown>): boolean {
  const params = recordOf(frame.params);
  const update = recordOf(params.update);
  const names = [frame, params, update].flatMap(Object.keys);
  return [...names, frame.id, frame.method, params.sessionId, update.sessionUpdate, update.toolCallId].some(
    (word) => typeof word === 'string' && word.includes(REPLACEMENT_CHARACTER),
  );
}

function isRpcError(error: unknown): boolean {
  return isRecord(error) && Number.isInteger(error.code) && typeof error.message === 'string';
}

function toRpcError(error: unknown): object {
  const { code, message = error, data } = recordOf(error);
  return {
    code: /^-?\d{1,9}$/.test(typeof code === 'object' ? '' : String(code)) ? Number(code) : RPC_CODES.internal,
    message: typeof message === 'string' ? message : JSON.stringify(message),
    data,
  };
}

function recordOf(value: unknown): Record<string, unknown> {
  return isRecord(value) ? value : {};
}
