import { definitionsJson } from './validators.js';

export interface SchemaNode {
  readonly $ref?: string;
  readonly type?: string | readonly string[];
  readonly const?: unknown;
  readonly default?: unknown;
  readonly required?: readonly string[];
  readonly properties?: Readonly<Record<string, SchemaNode>>;
  readonly additionalProperties?: SchemaNode | boolean;
  readonly items?: SchemaNode;
  readonly allOf?: readonly SchemaNode[];
  readonly anyOf?: readonly SchemaNode[];
  readonly oneOf?: readonly SchemaNode[];
  readonly 'x-check'?: string;
  readonly 'x-item-check'?: string;
  readonly 'x-deserialize-default-on-error'?: boolean;
  readonly 'x-deserialize-default-on-null'?: boolean;
}

let definitions: Readonly<Record<string, SchemaNode>> | undefined;

/** Looks up a definition of the ACP schema, by its name or by a `$ref` to it. */
export function definitionOf(reference: string): SchemaNode {
  definitions ??= JSON.parse(definitionsJson) as Record<string, SchemaNode>;
  return definitions[definitionName(reference)] ?? {};
}

export function definitionName(reference: string): string {
  return reference.slice(reference.lastIndexOf('/') + 1);
}
