import type { Readable, Writable } from 'node:stream';
import * as z from 'zod';
import { callback, integerLimit, parseOptions } from '../support/options.js';
import { SPECIFIED_DEFAULTS } from '../support/specified-defaults.js';
import { type AcpDiagnostic, type AcpSkipReason, neverThrowing } from './diagnostics.js';
import type { AcpTransportError } from './errors.js';
import type { AcpExtension, AcpNotificationHandlers, AcpReverseRequestHandlers } from './methods.js';
import { standardMethods } from './standard-methods.js';

const MIB = 2 ** 20;

export const transportLimitsShape = {
  /** The longest line, in either direction. */
  maxMessageBytes: integerLimit(1024, 256 * MIB, 64 * MIB),
  /** How deep objects and arrays may nest in a message. */
  maxJsonDepth: integerLimit(16, 1024, 128),
  /** How much may wait to be written to an agent that is not reading. One message always fits. */
  maxOutboundBytes: integerLimit(1024, 256 * MIB, 16 * MIB),
  /** How many unknown notifications and skipped lines a second are tolerated. */
  maxDiscardedPerSecond: integerLimit(1, 1_000_000, 10_000),
  /** How many requests may be unanswered, in each direction. */
  maxOpenRequests: integerLimit(1, 65_536, 1024),
};

const limitsSchema = z.strictObject(transportLimitsShape);
/** The bounds of one connection. */
export type AcpTransportLimits = z.infer<typeof limitsSchema>;

/** How to treat what the standard does not define. The provider takes the same options. */
export interface AcpWireOptions {
  /** `'standard'` discards unknown notifications and answers unknown requests with -32601; `'reject'` fails. */
  readonly unknownExtensionPolicy?: 'standard' | 'reject';
  /**
   * `'lenient'` skips log lines, escape codes and invalid usage, title or command updates. `'tolerant'` also carries on
   * past whatever else has a clear meaning, and reports it. Default `'strict'`.
   */
  readonly parsing?: 'strict' | 'lenient' | 'tolerant';
  /** Handlers for methods outside the standard, by exact name. */
  readonly extensions?: Readonly<Record<string, AcpExtension>>;
  readonly onDiagnostic?: (diagnostic: AcpDiagnostic) => void;
}

/** The agent's streams, and what to do with the messages that it sends. */
export interface AcpClientOptions extends AcpWireOptions {
  /** The agent's input, which the client writes to. The streams stay the caller's to close. */
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly stderr?: Readable;
  readonly limits?: Partial<AcpTransportLimits>;
  readonly reverseRequestHandlers?: AcpReverseRequestHandlers;
  readonly notificationHandlers?: AcpNotificationHandlers;
  /** Asked before each frame is parsed. `false` stops reading, and so holds the agent back, until `resume()`. */
  readonly admitFrame?: (bytes: number) => boolean;
  /** Called for each line or update that is skipped, with the update's kind, or the name of an `invalid_field`. */
  readonly onSkipped?: (reason: AcpSkipReason, updateKind?: string) => void;
  /** Called with a sentence for each oddity that tolerant parsing repairs. */
  readonly onTolerated?: (text: string) => void;
  /** Called once if the connection ends in any way but `dispose()`, before waiting requests reject. */
  readonly onFatalError?: (error: AcpTransportError) => void;
}

const isStandard = (method: string): boolean => method.startsWith('$/') || standardMethods.has(method);

export const wireOptionsShape = {
  unknownExtensionPolicy: z.enum(['standard', 'reject']).optional(),
  parsing: z.enum(['strict', 'lenient', 'tolerant']).default(SPECIFIED_DEFAULTS.parsing),
  extensions: z
    .record(
      z.string(),
      z.strictObject({
        kind: z.enum(['request', 'notification']),
        parse: callback<(params: unknown) => unknown>().optional(),
        handle: callback<(message: unknown) => unknown>(),
      }),
    )
    .refine((extensions) => !Object.keys(extensions).some(isStandard), 'An extension cannot replace a standard method')
    .optional(),
  onDiagnostic: callback<(diagnostic: AcpDiagnostic) => void>().optional(),
};

const stream = z.custom((value) => typeof (value as Readable | undefined)?.on === 'function', 'Expected a Node stream');
const handlers = z.record(z.string(), callback().optional()).optional();

const optionsSchema = z.lazy(() =>
  z.strictObject({
    ...wireOptionsShape,
    stdin: stream,
    stdout: stream,
    stderr: stream.optional(),
    limits: limitsSchema.prefault({}),
    reverseRequestHandlers: handlers,
    notificationHandlers: handlers,
    admitFrame: callback().optional(),
    onSkipped: callback().optional(),
    onTolerated: callback().optional(),
    onFatalError: callback().optional(),
  }),
);

export type ClientSettings = Omit<AcpClientOptions, 'limits'> & { readonly limits: AcpTransportLimits };

export function resolveClientOptions(options: AcpClientOptions): ClientSettings {
  const settings = parseOptions(optionsSchema, options, 'ACP client options') as ClientSettings;
  return { ...settings, onDiagnostic: neverThrowing(settings.onDiagnostic) };
}
