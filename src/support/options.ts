import * as z from 'zod';
import { invalidOptions } from './errors.js';

/** Checks a caller's options, and throws a `TypeError` that names each wrong one. */
export function parseOptions<Schema extends z.ZodType>(schema: Schema, value: unknown, what: string): z.output<Schema> {
  // Compiling a schema pays off only if it is used often.
  const result = schema.safeParse(value, { jitless: true });
  if (result.success) return result.data;
  throw invalidOptions(`Invalid ${what}: ${describeIssues(result.error.issues)}`);
}

export function describeIssues(issues: readonly { path: readonly PropertyKey[]; message: string }[]): string {
  return issues
    .slice(0, 5)
    .map(({ path, message }) => (path.length > 0 ? `${path.map(String).join('.')}: ${message}` : message))
    .join('; ');
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** A function option, kept as it is: `z.function()` would wrap it. */
export function callback<Callback>(): z.ZodType<Callback, Callback> {
  return z.custom<Callback>((value) => typeof value === 'function', 'Expected a function');
}

export function optionalCallbacks(...names: string[]): Record<string, z.ZodOptional> {
  return Object.fromEntries(names.map((name) => [name, callback().optional()]));
}

export function integerLimit(minimum: number, maximum: number, fallback: number): z.ZodDefault<z.ZodInt> {
  return z.int().min(minimum).max(maximum).default(fallback);
}
