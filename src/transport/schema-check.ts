import { isRecord } from '../support/options.js';
import { quote } from '../support/text.js';
import { markLost } from './lost-fields.js';
import { definitionOf, type SchemaNode } from './schema-nodes.js';
import { fieldChecks, type MessageSchema, type Validator } from './validators.js';

export type SchemaCheck = (schema: MessageSchema, value: unknown) => string | undefined;

/** What a repair needs of the validators of one side of the protocol. */
export interface Side {
  readonly fieldChecks: Readonly<Record<string, Validator>>;
  definitionOf(reference: string): SchemaNode;
}

const CLIENT: Side = { fieldChecks, definitionOf };

/**
 * Returns what is wrong with `value`, if anything. A value that fails is first repaired in place, where the
 * schema marks a field as one to default or an item as one to skip.
 */
export function findSchemaProblem(schema: MessageSchema, value: unknown, side = CLIENT): string | undefined {
  if (schema.validate(value)) return undefined;
  repair({ $ref: schema.definition }, value, side);
  if (schema.validate(value)) return undefined;
  const [error] = schema.validate.errors ?? [];
  return `${quote(error?.instancePath || '/')} ${error?.message}`;
}

function repair(node: SchemaNode, value: unknown, side: Side): void {
  if (typeof value !== 'object' || value === null) return;
  if (node.$ref) repair(side.definitionOf(node.$ref), value, side);
  for (const part of node.allOf ?? []) repair(part, value, side);
  for (const variant of node.oneOf ?? node.anyOf ?? []) {
    if (hasTagOf(variant, value)) repair(variant, value, side);
  }
  if (Array.isArray(value) && node.items) {
    for (const item of value) repair(node.items, item, side);
  }
  if (!isRecord(value)) return;
  for (const [name, field] of Object.entries(node.properties ?? {})) {
    if (Object.hasOwn(value, name)) repairField(value, name, field, node.required?.includes(name) ?? false, side);
  }
  if (typeof node.additionalProperties === 'object') {
    for (const member of Object.values(value)) repair(node.additionalProperties, member, side);
  }
}

function hasTagOf(variant: SchemaNode, value: object): boolean {
  return Object.entries(variant.properties ?? {}).every(
    ([name, field]) => field.const === undefined || field.const === Reflect.get(value, name),
  );
}

function repairField(
  owner: Record<string, unknown>,
  name: string,
  field: SchemaNode,
  required: boolean,
  side: Side,
): void {
  const { fieldChecks } = side;
  const value = owner[name];
  repair(field, value, side);
  const checkItem = fieldChecks[field['x-item-check'] ?? ''];
  if (checkItem && Array.isArray(value)) owner[name] = value.filter((item) => checkItem(item));

  const broken = field['x-deserialize-default-on-error'] && !fieldChecks[field['x-check'] ?? '']?.(owner[name]);
  const shortened = Array.isArray(value) && (owner[name] as unknown[]).length < value.length;
  if ((broken && value !== null) || shortened) markLost(owner, name);
  if (!broken && !(field['x-deserialize-default-on-null'] && value === null)) return;
  if (field.default !== undefined) owner[name] = structuredClone(field.default);
  else if (required && field.items) owner[name] = [];
  else delete owner[name];
}
