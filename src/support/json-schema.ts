import { dereference, type Schema, type SchemaDraft, validate } from '@cfworker/json-schema';
import { messageOf } from './errors.js';
import { assertWellFormed } from './schema-form.js';

export interface SchemaIssue {
  /** A JSON pointer that begins with `#`. */
  readonly location: string;
  readonly message: string;
}

/** `uniqueItems` compares each pair of items. */
const MAX_UNIQUE_ITEMS = 1000;
const DRAFTS: Readonly<Record<string, SchemaDraft>> = { 4: '4', 6: '7', 7: '7' };

/** Makes a check of JSON text. Throws if the schema cannot be enforced. */
export function compileJsonSchema(given: unknown): (json: string) => SchemaIssue[] {
  // The validator writes notes on the schema that it is given.
  const schema: Schema = JSON.parse(JSON.stringify(given));
  const lookup = dereference(schema);
  const subschemas = Object.values(lookup).filter((part) => typeof part === 'object');
  for (const part of subschemas) assertEnforceable(part, lookup);
  const reviver = subschemas.some((part) => part.uniqueItems) ? refuseLongLists : undefined;
  const draft = DRAFTS[/draft-0?(\d)/.exec(schema.$schema ?? '')?.[1] ?? ''] ?? '2020-12';

  return (json) => {
    try {
      const { errors } = validate(JSON.parse(json, reviver), schema, draft, lookup);
      return errors.map(({ instanceLocation, error }) => ({ location: instanceLocation, message: error }));
    } catch (error) {
      return [{ location: '', message: messageOf(error) }];
    }
  };
}

/** The same, but it also throws for a schema with a mistake in it. */
export function compileStrictSchema(schema: object): (json: string) => SchemaIssue[] {
  assertWellFormed(schema);
  return compileJsonSchema(schema);
}

/** The validator would find these out only during a check, or never. */
function assertEnforceable(part: Schema, lookup: Record<string, unknown>): void {
  if (part.$dynamicRef) throw new Error('$dynamicRef is not supported.');
  if (part.__absolute_ref__ && !(part.__absolute_ref__ in lookup)) throw new Error(`${part.$ref} is not inside it.`);
  for (const pattern of [part.pattern ?? '', ...Object.keys(part.patternProperties ?? {})]) RegExp(pattern, 'u');
}

function refuseLongLists(_key: string, value: unknown): unknown {
  if (!Array.isArray(value) || value.length <= MAX_UNIQUE_ITEMS) return value;
  throw new Error(`This schema takes lists of at most ${MAX_UNIQUE_ITEMS} items.`);
}
