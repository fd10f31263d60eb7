import { isRecord } from '../support/options.js';
import { quote } from '../support/text.js';
import type { AcpSkipReason } from './diagnostics.js';
import { AcpTransportError, malformed } from './errors.js';
import { type Frame, parseFrame } from './frame.js';
import type { IncomingRequests, RequestHandler } from './incoming-requests.js';
import { lostFieldsOf } from './lost-fields.js';
import type { AcpExtension, AcpNotification } from './methods.js';
import type { ClientSettings } from './options.js';
import type { OutgoingRequests } from './outgoing-requests.js';
import type { SchemaCheck } from './schema-check.js';
import { Tolerance } from './tolerance/tolerance.js';
import { type MessageSchema, notifications, requests, updateKinds } from './validators.js';

type NotificationHandler = (notification: AcpNotification) => unknown;

interface Destinations {
  readonly outgoing: OutgoingRequests;
  readonly incoming: IncomingRequests;
  readonly check: SchemaCheck;
  report(oddity: string): void;
  onFailure(error: unknown): void;
}

const UPDATE_SCHEMA = notifications.get('session/update') as MessageSchema;
/** Updates that carry none of the conversation, so lenient parsing may skip a broken one. */
const SKIPPABLE_UPDATES = new Set(['usage_update', 'session_info_update', 'available_commands_update']);
/** The fields that say what a tool does or what the plan is. Their loss is reported, unlike that of a hint. */
const TELLING_FIELDS = new Set(['locations', 'content', 'kind', 'status', 'entries']);

/** Validates each line from the agent and passes it to its handler. Any error that it throws ends the connection. */
export class Router {
  readonly #settings: ClientSettings;
  readonly #destinations: Destinations;
  readonly #requestHandlers: ReadonlyMap<string, RequestHandler>;
  readonly #notificationHandlers: ReadonlyMap<string, NotificationHandler>;
  readonly #onUpdate: NotificationHandler | undefined;
  readonly #extensions: ReadonlyMap<string, AcpExtension>;
  readonly #tolerance: Tolerance | undefined;
  #discardWindowEndsAt = 0;
  #discarded = 0;

  constructor(settings: ClientSettings, destinations: Destinations) {
    this.#settings = settings;
    this.#destinations = destinations;
    // The schema check in front of each handler is what makes its parameters the declared type.
    this.#requestHandlers = new Map(
      Object.entries(settings.reverseRequestHandlers ?? {}) as [string, RequestHandler][],
    );
    this.#notificationHandlers = new Map(
      Object.entries(settings.notificationHandlers ?? {}) as [string, NotificationHandler][],
    );
    this.#onUpdate = this.#notificationHandlers.get('session/update');
    this.#extensions = new Map(Object.entries(settings.extensions ?? {}));
    if (settings.parsing === 'tolerant')
      this.#tolerance = new Tolerance({ ...destinations, settings, skip: this.#skip.bind(this) });
  }

  route(line: string, bytes: number, wellFormed: boolean): void {
    let frame: Frame | undefined;
    try {
      frame = parseFrame(line, this.#settings, this.#onNoise);
      if (frame && !wellFormed) throw malformed('it sent a message that is not UTF-8');
    } catch (fault) {
      if (!this.#tolerance) throw fault;
      const frames = this.#tolerance.readLine(line, wellFormed, fault);
      for (const each of frames) this.#receive(each, JSON.stringify(each), Math.ceil(bytes / frames.length));
      return;
    }
    if (frame) this.#receive(frame, line, bytes);
  }

  #receive(received: Frame, line: string, bytes: number): void {
    this.#settings.onDiagnostic?.({
      kind: 'frame',
      from: 'agent',
      text: line.startsWith('{') && line.endsWith('}') ? line : JSON.stringify(received),
    });
    for (let frame: Frame | undefined = received; frame; ) {
      try {
        this.#dispatch(frame, line, bytes);
        return;
      } catch (fault) {
        if (!this.#tolerance) throw fault;
        frame = this.#tolerance.repairFrame(frame, line, fault);
      }
    }
  }

  #dispatch(frame: Frame, line: string, bytes: number): void {
    const { method, params } = frame;
    if (method === undefined) this.#destinations.outgoing.receive(frame);
    else if (typeof method !== 'string' || !isCall(frame))
      throw malformed(`it sent a broken JSON-RPC call, ${quote(line)}`);
    else if (frame.id !== undefined) this.#routeRequest(frame.id, { method, params, bytes }, line);
    else if (method === 'session/update') this.#routeUpdate({ method, params, bytes }, line);
    else this.#routeNotification({ method, params, bytes }, line);
  }

  readonly #onNoise = (text: string): void => this.#skip('not_json_rpc', text);

  #routeUpdate(notification: AcpNotification, line: string): void {
    const problem = this.#destinations.check(UPDATE_SCHEMA, notification.params);
    if (!problem) {
      this.#reportLostFields((notification.params as { update: object }).update, line);
      this.#notify(this.#onUpdate, notification, line);
      return;
    }
    const kind = updateKindOf(notification.params);
    const unknown = kind !== undefined && !updateKinds.has(kind);
    if (unknown) {
      this.#assertTolerated(`update ${quote(kind)}`);
      this.#skip('unknown_update', line, kind);
    } else if (kind && SKIPPABLE_UPDATES.has(kind) && this.#settings.parsing !== 'strict') {
      this.#skip('invalid_update', line, kind);
    } else {
      const remedy = kind && SKIPPABLE_UPDATES.has(kind) ? `. To skip ${quote(line)}, set parsing: 'lenient'` : '';
      throw malformed(`in session/update, ${problem}${remedy}`);
    }
  }

  #routeNotification(notification: AcpNotification, line: string): void {
    const { method, params } = notification;
    const schema = notifications.get(method);
    const extension = this.#extensions.get(method);
    if (schema) {
      this.#assertValid(schema, notification);
      if (method === '$/cancel_request')
        this.#destinations.incoming.withdraw((params as { requestId: unknown }).requestId);
      else this.#notify(this.#notificationHandlers.get(method), notification, line);
    } else if (extension?.kind === 'notification') {
      this.#notify(extension.handle, parseExtension(extension, notification), line);
    } else {
      this.#assertUnknownIsTolerated(method);
      this.#skip('unknown_notification', line);
    }
  }

  #routeRequest(id: unknown, request: AcpNotification, line: string): void {
    const { method } = request;
    const { incoming } = this.#destinations;
    const schema = requests.get(method);
    const extension = this.#extensions.get(method);
    if (schema) {
      this.#assertValid(schema, request);
      if (method === 'session/request_permission')
        this.#reportLostFields((request.params as { toolCall: object }).toolCall, line);
      incoming.receive(id, request, this.#requestHandlers.get(method));
    } else if (extension?.kind === 'request') {
      incoming.receive(id, parseExtension(extension, request), extension.handle);
    } else {
      this.#assertUnknownIsTolerated(method);
      incoming.receive(id, request, undefined);
    }
  }

  #notify(handler: NotificationHandler | undefined, notification: AcpNotification, line: string): void {
    const result = handler ? handler(notification) : this.#skip('unknown_notification', line);
    if (result instanceof Promise) result.catch(this.#destinations.onFailure);
  }

  #assertValid(schema: MessageSchema, { method, params }: AcpNotification): void {
    const problem = this.#destinations.check(schema, params);
    if (problem) throw malformed(`in ${method}, ${problem}`);
  }

  #assertUnknownIsTolerated(method: string): void {
    if (requests.has(method) || notifications.has(method) || this.#extensions.has(method)) {
      throw malformed(`it sent ${quote(method)} as the wrong kind of call`);
    }
    if (method.startsWith('$/'))
      throw new AcpTransportError('acp_unknown_method', `The agent sent the unknown control ${quote(method)}.`);
    this.#assertTolerated(`method ${quote(method)}`);
  }

  #assertTolerated(what: string): void {
    if (this.#settings.unknownExtensionPolicy === 'standard') return;
    throw new AcpTransportError(
      'acp_unknown_method',
      `The agent sent the unknown ${what}. To tolerate it, set unknownExtensionPolicy: 'standard'.`,
    );
  }

  /** The rest of the message is used, so this does not count against the rate of discarded ones. */
  #reportLostFields(owner: object, line: string): void {
    const fields = lostFieldsOf(owner)?.filter((field) => TELLING_FIELDS.has(field));
    if (!fields?.length || this.#settings.parsing === 'strict') return;
    this.#settings.onDiagnostic?.({ kind: 'skipped', reason: 'invalid_field', text: line });
    for (const field of fields) this.#settings.onSkipped?.('invalid_field', field);
  }

  /** Skipped output fills no queue and so meets no back-pressure. A rate limit stops a flood of it instead. */
  #skip(reason: AcpSkipReason, text: string, updateKind?: string): void {
    const now = performance.now();
    const limit = this.#settings.limits.maxDiscardedPerSecond;
    if (now >= this.#discardWindowEndsAt) {
      this.#discardWindowEndsAt = now + 1000;
      this.#discarded = 0;
    }
    if (++this.#discarded > limit) {
      const message = `The agent sent more than ${limit} unusable messages in a second (limits.maxDiscardedPerSecond).`;
      throw new AcpTransportError('acp_discard_rate_exceeded', message);
    }
    this.#settings.onDiagnostic?.({ kind: 'skipped', reason, text });
    this.#settings.onSkipped?.(reason, updateKind);
  }
}

function isCall({ params, result, error }: Frame): boolean {
  return result === undefined && error === undefined && (params === undefined || typeof params === 'object');
}

function updateKindOf(params: unknown): string | undefined {
  if (!isRecord(params) || typeof params.sessionId !== 'string' || !isRecord(params.update)) return undefined;
  return typeof params.update.sessionUpdate === 'string' ? params.update.sessionUpdate : undefined;
}

function parseExtension(extension: AcpExtension, call: AcpNotification): AcpNotification {
  try {
    return extension.parse ? { ...call, params: extension.parse(call.params) } : call;
  } catch {
    throw malformed(`the parameters of ${quote(call.method)} do not fit the registered extension`);
  }
}
