import { dereference, type Schema, validate } from '@cfworker/json-schema';
import { invalidOptions, messageOf } from '../../support/errors.js';
import { describeIssues } from '../../support/options.js';
import type { AgentHostTool } from '../host-binding.js';

/** `uniqueItems` compares each pair of items. */
const MAX_UNIQUE_ITEMS = 1000;

/** Makes the check of a tool's arguments, which are given as JSON. It returns what is wrong, if anything. */
export function compileArgumentCheck({ name, inputSchema }: AgentHostTool): (json: string) => string | undefined {
  try {
    // The validator writes notes on the schema that it is given.
    const schema: Schema = JSON.parse(JSON.stringify(inputSchema));
    const lookup = dereference(schema);
    const parts = Object.values(lookup).filter((part) => typeof part === 'object');
    for (const part of parts) assertEnforceable(part, lookup);
    const reviver = parts.some((part) => part.uniqueItems) ? refuseLongLists : undefined;

    return (json) => {
      try {
        const { errors } = validate(JSON.parse(json, reviver), schema, '2020-12', lookup);
        const issues = errors.map(({ instanceLocation, error }) => ({ path: [instanceLocation], message: error }));
        return issues.length > 0 ? describeIssues(issues) : undefined;
      } catch (error) {
        return messageOf(error);
      }
    };
  } catch (error) {
    throw invalidOptions(`The input schema of the tool "${name}" cannot be enforced: ${messageOf(error)}`);
  }
}

/** The validator would find these out only during a call, or never. */
function assertEnforceable(part: Schema, lookup: Record<string, unknown>): void {
  if (part.$dynamicRef) throw new Error('$dynamicRef is not supported.');
  if (part.__absolute_ref__ && !(part.__absolute_ref__ in lookup)) throw new Error(`${part.$ref} is not inside it.`);
  for (const pattern of [part.pattern ?? '', ...Object.keys(part.patternProperties ?? {})]) RegExp(pattern, 'u');
}

function refuseLongLists(_key: string, value: unknown): unknown {
  if (!Array.isArray(value) || value.length <= MAX_UNIQUE_ITEMS) return value;
  throw new Error(`This tool takes lists of at most ${MAX_UNIQUE_ITEMS} items.`);
}
