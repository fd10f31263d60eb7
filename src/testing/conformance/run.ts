import * as z from 'zod';
import { withDeadline } from '../../support/deadline.js';
import { CodedError, messageOf } from '../../support/errors.js';
import { callback, integerLimit, parseOptions } from '../../support/options.js';
import { CHECKS, type Check } from './checks.js';
import { type ConformanceOptions, ProviderUnderTest } from './provider-under-test.js';

/** The names of the checks. One is skipped if the provider does not advertise its feature, or it has no prompt. */
export interface ConformanceReport {
  readonly passed: readonly string[];
  readonly skipped: readonly string[];
}

/** A provider failed the conformance check. The message lists every failure. */
export class ConformanceError extends CodedError<'conformance_failed'> {
  readonly failures: readonly { readonly check: string; readonly error: unknown }[];

  constructor(failures: ConformanceError['failures']) {
    const lines = failures.map(({ check, error }) => `\n- ${check}: ${messageOf(error)}`);
    super('conformance_failed', `The provider does not conform.${lines.join('')}`);
    this.failures = failures;
  }
}

const optionsSchema = z.strictObject({
  driver: z.object({ providerKey: z.string(), materialize: callback() }),
  driverConfiguration: z.unknown().optional(),
  workingDirectory: z.string(),
  configuration: z.looseObject({}).optional(),
  prompts: z.strictObject({ complete: z.string(), cancel: z.string().optional(), approval: z.string().optional() }),
  timeoutMs: integerLimit(1, 3_600_000, 10_000),
});

/** Checks that a driver keeps the contracts that hosts rely on. Rejects with a `ConformanceError` if it does not. */
export async function runAgentProviderConformance(options: ConformanceOptions): Promise<ConformanceReport> {
  const { timeoutMs } = parseOptions(optionsSchema, options, 'conformance options');
  const report = { passed: [] as string[], skipped: [] as string[] };
  const failures: { check: string; error: unknown }[] = [];
  for (const [name, check] of Object.entries(CHECKS)) {
    try {
      report[(await runCheck(check, options, timeoutMs)) ?? 'passed'].push(name);
    } catch (error) {
      failures.push({ check: name, error });
    }
  }
  if (failures.length > 0) throw new ConformanceError(failures);
  return report;
}

/** Each check gets an instance of its own, so that one failure does not cause the next. */
async function runCheck(check: Check, options: ConformanceOptions, ms: number): ReturnType<Check> {
  const within = <T>(what: string, work: () => Promise<T>): Promise<T> =>
    withDeadline({ timeout: { ms, error: () => new Error(`${what} took more than ${ms} ms (timeoutMs).`) } }, work);

  const starting = ProviderUnderTest.start(options);
  const dispose = async () => (await starting).instance.dispose();
  let result: Awaited<ReturnType<Check>>;
  try {
    result = await within('The check', async () => check(await starting));
  } catch (error) {
    await Promise.allSettled([within('Disposal', dispose)]);
    throw error;
  }
  await within('Disposal', dispose);
  return result;
}
