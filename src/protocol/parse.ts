import type * as z from 'zod';
import { describeIssues } from '../support/options.js';

/** Zod compiles a schema when it is first used, which costs more than many checks without that. */
const USES_BEFORE_COMPILING = 50;

export interface AgentProtocolIssue {
  readonly path: readonly PropertyKey[];
  readonly message: string;
}

/** A value does not have the shape that the protocol gives it. */
export class AgentProtocolValidationError extends TypeError {
  override readonly name = 'AgentProtocolValidationError';
  readonly code = 'invalid_value';
  readonly issues: readonly AgentProtocolIssue[];

  constructor(what: string, issues: readonly AgentProtocolIssue[]) {
    super(`Invalid ${what}: ${describeIssues(issues)}`);
    this.issues = issues;
  }
}

/** What a `safeParse…` function returns. */
export type AgentParseResult<T> =
  | { readonly success: true; readonly data: T }
  | { readonly success: false; readonly issues: readonly AgentProtocolIssue[] };

export function safeParser<Schema extends z.ZodType>(
  schema: Schema,
): (value: unknown) => AgentParseResult<z.output<Schema>> {
  let uses = 0;
  return (value) => {
    const result =
      ++uses > USES_BEFORE_COMPILING ? schema.safeParse(value) : schema.safeParse(value, { jitless: true });
    if (result.success) return { success: true, data: result.data };
    return { success: false, issues: result.error.issues.map(({ path, message }) => ({ path, message })) };
  };
}

export function parser<Schema extends z.ZodType>(what: string, schema: Schema): (value: unknown) => z.output<Schema> {
  const safeParse = safeParser(schema);
  return (value) => {
    const result = safeParse(value);
    if (result.success) return result.data;
    throw new AgentProtocolValidationError(what, result.issues);
  };
}
