import { isRecord } from '../../support/options.js';
import { findSchemaProblem, type SchemaCheck } from '../schema-check.js';
import { definitionName, definitionOf, type SchemaNode } from '../schema-nodes.js';
import { FILL_INS, RESHAPES } from './known-shapes.js';

export type Report = (oddity: string) => void;

/** A schema check that first brings an invalid value into the standard's form, as far as its meaning is clear. */
export function repairingCheck(report: Report): SchemaCheck {
  return (schema, value) => {
    if (schema.validate(value)) return undefined;
    if (isSafeToRepair(schema.definition)) repair({ $ref: schema.definition }, value, report);
    // The agent has said that the turn is over. The caller decides what a reason that it does not know is worth.
    if (schema.definition === 'PromptResponse' && isRecord(value) && typeof value.stopReason === 'string')
      return undefined;
    return findSchemaProblem(schema, value);
  };
}

/** A request for a file or a terminal is carried out as it stands, so nothing in it may be a guess. */
function isSafeToRepair(definition: string): boolean {
  return !definition.endsWith('Request') || definition === 'RequestPermissionRequest';
}

/** Follows the schema, so the same few rules hold for every message. Objects are changed in place. */
function repair(node: SchemaNode, found: unknown, report: Report): unknown {
  if (node.$ref) return repairDefinition(definitionName(node.$ref), found, report);
  if (node.items) return repairList(node.items, found, report);
  const variants = node.oneOf ?? node.anyOf ?? [];
  if (typeof found === 'string') {
    const spelling = [node, ...variants].find((choice) => isSameWord(choice.const, found))?.const;
    if (spelling !== undefined && spelling !== found) report(`spelled "${spelling}" in another way`);
    if (spelling !== undefined) return spelling;
  }

  let value = found;
  if (value === true && node.type === 'object' && !node.required) {
    report('declared a capability as true, where the standard has an object');
    value = {};
  }
  if (isRecord(value)) repairFields(node, value, report);
  const variant = variants.find((each) => resembles(each, value));
  for (const part of [...(node.allOf ?? []), ...(variant ? [variant] : [])]) value = repair(part, value, report);
  return value;
}

function repairDefinition(name: string, found: unknown, report: Report): unknown {
  const reshaped = RESHAPES[name]?.(found) ?? found;
  if (reshaped !== found) report(`sent ${name} in a form of its own`);
  const value = repair(definitionOf(name), reshaped, report);
  if (!isRecord(value)) return value;
  for (const [field, fillIn] of Object.entries(FILL_INS[name] ?? {})) {
    const filled = fillIn(value);
    if (filled === undefined || filled === value[field]) continue;
    value[field] = filled;
    report(`sent ${name} without a valid "${field}"`);
  }
  return value;
}

function repairList(item: SchemaNode, found: unknown, report: Report): unknown {
  if (Array.isArray(found)) return found.map((each) => repair(item, each, report));
  if (typeof found !== 'string' && !isRecord(found)) return found;
  report('sent one value where the standard has a list');
  return [repair(item, found, report)];
}

function repairFields({ properties = {} }: SchemaNode, owner: Record<string, unknown>, report: Report): void {
  for (const [name, field] of Object.entries(properties)) {
    if (owner[name] === undefined && owner[snakeCase(name)] !== undefined) {
      owner[name] = owner[snakeCase(name)];
      report(`wrote "${name}" as "${snakeCase(name)}"`);
    }
    if (owner[name] != null) owner[name] = repair(field, owner[name], report);
  }
}

/** Picks a union's variant by its tag, or else by the first field that it requires. */
function resembles(variant: SchemaNode, value: unknown): boolean {
  if (variant.$ref) return resembles(definitionOf(variant.$ref), value);
  if (variant.items) return Array.isArray(value) && resembles(variant.items, value[0]);
  if (variant.type === 'null' || variant.const !== undefined) return false;
  if (!isRecord(value)) return true;
  const fieldOf = (name: string): unknown => value[name] ?? value[snakeCase(name)];
  const tags = Object.entries(variant.properties ?? {}).filter(([, field]) => field.const !== undefined);
  if (tags.length > 0) return tags.every(([name, field]) => isSameWord(field.const, fieldOf(name)));
  const [required] = variant.required ?? [];
  return (
    (required === undefined || fieldOf(required) !== undefined) &&
    (variant.allOf ?? []).every((part) => resembles(part, value))
  );
}

const MAX_WORD_LENGTH = 64;

function isSameWord(standard: unknown, found: unknown): boolean {
  if (typeof standard !== 'string' || typeof found !== 'string' || found.length > MAX_WORD_LENGTH) return false;
  const plain = (word: string): string => word.toLowerCase().replace(/[_-]/g, '').replace('cancelled', 'canceled');
  return plain(standard) === plain(found);
}

function snakeCase(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
}
