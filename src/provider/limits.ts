import * as z from 'zod';
import { integerLimit } from '../support/options.js';
import { transportLimitsShape } from '../transport/options.js';

const KIB = 2 ** 10;
const MIB = 2 ** 20;
const MINUTE_MS = 60_000;
const DEFAULT_PENDING_REQUESTS = 16;
/** Queue slots that approvals and forms cannot use, so that output and the turn's ending always fit. */
const RESERVED_ENTRIES = 2;

const timeout = (fallbackMs: number): z.ZodDefault<z.ZodInt> => integerLimit(10, 30 * MINUTE_MS, fallbackMs);

export const limitsSchema = z
  .strictObject({
    ...transportLimitsShape,
    /** How many unread events stop the reading of the agent. */
    maxQueuedMessages: integerLimit(4, 1024, 128),
    /** The budget of a turn's unread events, open tools and waiting requests. Reading stops at half of it. */
    maxQueuedBytes: integerLimit(128 * KIB, 64 * MIB, 8 * MIB),
    /** How many approvals and forms may wait, and how many host callbacks may run. */
    maxPendingRequests: z.int().min(1).max(256).optional(),
    maxHostTerminals: integerLimit(1, 128, 16),
    /** The `maxBytes` of a file read, and the most that the agent may write at once. */
    maxFileBytes: integerLimit(1, 64 * MIB, 8 * MIB),
    maxImageBytes: integerLimit(1, 32 * MIB, 375_000),
    maxTotalImageBytes: integerLimit(1, 48 * MIB, 750_000),
    /** A prompt's text and encoded images together. */
    maxTurnBytes: integerLimit(1, 64 * MIB, MIB),
    /** What `session/load` may replay. It is discarded as it arrives. */
    maxHistoryMessages: integerLimit(1, 100_000_000, 1_000_000),
    maxHistoryBytes: integerLimit(1, 2 ** 40, 1024 * MIB),
    /** For a host callback, a release, or a change of setting. */
    hostOperationTimeoutMs: timeout(30_000),
    /** For starting the agent, and again for opening a session. */
    initializationTimeoutMs: timeout(30_000),
    /** For opening a session, in place of `initializationTimeoutMs`. */
    openingTimeoutMs: z
      .int()
      .min(10)
      .max(30 * MINUTE_MS)
      .optional(),
    authenticationTimeoutMs: timeout(15 * MINUTE_MS),
    /** For a whole turn. `Infinity` turns it off. */
    promptTimeoutMs: z
      .custom<number>(
        (value) => value === Number.POSITIVE_INFINITY || (Number.isSafeInteger(value) && Number(value) >= 10),
        'Expected a whole number of at least 10, or Infinity',
      )
      .default(30 * MINUTE_MS),
    /** How long the agent has to confirm a cancel before the outcome is unknown. */
    cancellationTimeoutMs: integerLimit(10, MINUTE_MS, 5000),
  })
  .transform((limits) => ({
    ...limits,
    maxPendingRequests:
      limits.maxPendingRequests ?? Math.min(DEFAULT_PENDING_REQUESTS, limits.maxQueuedMessages - RESERVED_ENTRIES),
  }))
  .refine(
    (limits) => limits.maxPendingRequests <= limits.maxQueuedMessages - RESERVED_ENTRIES,
    `maxPendingRequests must be at least ${RESERVED_ENTRIES} less than maxQueuedMessages`,
  );

/** Every bound of the provider. Each can be set in the driver's `limits`. */
export type AcpProviderLimits = Readonly<z.output<typeof limitsSchema>>;

/** What a driver uses for each limit that it is not given. */
export const DEFAULT_ACP_PROVIDER_LIMITS: AcpProviderLimits = Object.freeze(limitsSchema.parse({}, { jitless: true }));
