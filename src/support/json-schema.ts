import { dereference, type Schema, type SchemaDraft, validate } from '@cfworker/json-schema';
import { messageOf } from './errors.js';
import { isRecord } from './options.js';

export interface SchemaIssue {
  /** A JSON pointer that begins with `#`. */
  readonly location: string;
  readonly message: string;
}

/** `uniqueItems` compares each pair of items. */
const MAX_UNIQUE_ITEMS = 1000;
const TYPES: readonly unknown[] = ['object', 'array', 'string', 'number', 'integer', 'boolean', 'null'];

/** Makes a check of JSON text. Throws if the schema cannot be enforced. */
export function compileJsonSchema(given: unknown): (json: string) => SchemaIssue[] {
  // The validator writes notes on the schema that it is given.
  const schema: Schema = JSON.parse(JSON.stringify(given));
  const lookup = dereference(schema);
  const parts = Object.values(lookup).filter((part) => typeof part === 'object');
  for (const part of parts) assertEnforceable(part, lookup);
  const reviver = parts.some((part) => part.uniqueItems) ? refuseLongLists : undefined;
  const draft: SchemaDraft = /draft-0?4/.test(schema.$schema ?? '') ? '4' : '2020-12';

  return (json) => {
    try {
      const { errors } = validate(JSON.parse(json, reviver), schema, draft, lookup);
      return errors.map(({ instanceLocation, error }) => ({ location: instanceLocation, message: error }));
    } catch (error) {
      return [{ location: '', message: messageOf(error) }];
    }
  };
}

/** The validator would pass over these mistakes in silence, or refuse every value. */
export function assertWellFormed(schema: unknown, where = '#'): void {
  if (typeof schema === 'boolean') return;
  if (!isRecord(schema)) throw new Error(`${where} is not a schema.`);
  const { type = [], required = [], enum: values = [], properties = {}, $defs = {}, items = [] } = schema;
  if (![type].flat().every((name) => TYPES.includes(name)))
    throw new Error(`${where}/type must be one of: ${TYPES.join(', ')}.`);
  if (!Array.isArray(required) || !Array.isArray(values))
    throw new Error(`"required" and "enum" in ${where} must be lists.`);
  const children = {
    properties,
    $defs,
    items: [items].flat(),
    allOf: schema.allOf,
    anyOf: schema.anyOf,
    oneOf: schema.oneOf,
  };
  for (const [keyword, members] of Object.entries(children)) {
    for (const [name, member] of Object.entries(members ?? {})) assertWellFormed(member, `${where}/${keyword}/${name}`);
  }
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
