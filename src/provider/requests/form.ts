import type * as acp from '@agentclientprotocol/sdk';
import { isRecord } from '../../support/options.js';

export interface FormChoice {
  readonly value: string;
  readonly label: string;
  readonly description?: string;
}

export interface FormField {
  readonly name: string;
  readonly type: 'string' | 'number' | 'integer' | 'boolean' | 'array';
  readonly label: string;
  readonly description?: string;
  readonly required: boolean;
  /** Bounds on a number, on a text's code points, or on how many are chosen. */
  readonly minimum?: number;
  readonly maximum?: number;
  readonly choices?: readonly FormChoice[];
  readonly fallback?: unknown;
}

export interface Form {
  readonly message: string;
  readonly fields: readonly FormField[];
}

/** The union of the keywords of ACP's property schemas, which the transport has validated. */
interface Property {
  readonly type: string;
  readonly title?: string | null;
  readonly description?: string | null;
  readonly default?: unknown;
  readonly enum?: readonly string[] | null;
  readonly oneOf?: readonly acp.EnumOption[] | null;
  readonly items?: {
    readonly type?: string;
    readonly enum?: readonly string[];
    readonly anyOf?: readonly acp.EnumOption[];
  };
  readonly [keyword: string]: unknown;
}

const MAX_FIELDS = 256;
const MAX_CHOICES = 10_000;
const ANNOTATIONS = ['type', 'title', 'description', '_meta'];
/** By type: the keywords of the lower and the upper bound, then any others. */
const KEYWORDS = new Map([
  ['string', ['minLength', 'maxLength', 'enum', 'oneOf']],
  ['number', ['minimum', 'maximum']],
  ['integer', ['minimum', 'maximum']],
  ['array', ['minItems', 'maxItems', 'items']],
  ['boolean', []],
]);

/** Reads a whole schema, or says why it cannot be enforced. No part of such a form is ever shown. */
export function readForm(message: string, schema: acp.ElicitationSchema): Form | string {
  const properties = Object.entries((schema.properties ?? {}) as Record<string, Property>);
  const required = new Set(schema.required);
  if (properties.length > MAX_FIELDS) return `it has more than ${MAX_FIELDS} fields`;
  if (usesOtherThan(schema, ['properties', 'required', 'additionalProperties', '$schema']))
    return 'it has a rule that cannot be enforced';
  if (properties.filter(([name]) => required.has(name)).length !== required.size)
    return 'it requires a field that it lacks';

  const fields: FormField[] = [];
  for (const [name, property] of properties) {
    const field = readField(name, property, required.has(name));
    if (typeof field === 'string') return field;
    fields.push(field);
  }
  return { message, fields };
}

function readField(name: string, property: Property, required: boolean): FormField | string {
  const keywords = KEYWORDS.get(property.type);
  if (!keywords) return 'a field has an unknown type';
  const { items } = property;
  if (usesOtherThan(property, [...keywords, 'default']) || (items && usesOtherThan(items, ['enum', 'anyOf']))) {
    return 'a field has a pattern, a format or another rule that cannot be enforced';
  }
  const [minimum, maximum] = keywords
    .slice(0, 2)
    .map((keyword) => (property[keyword] ?? undefined) as number | undefined);
  const field: FormField = {
    name,
    type: property.type as FormField['type'],
    label: property.title || name,
    description: property.description || undefined,
    required,
    minimum,
    maximum,
    choices: items ? readChoices(items.enum, items.anyOf) : readChoices(property.enum, property.oneOf),
    fallback: property.default ?? undefined,
  };
  if (items && (!field.choices || (items.type ?? 'string') !== 'string')) return 'a list has no text choices';
  return isConsistent(field) ? field : 'a field contradicts itself';
}

function usesOtherThan(schema: object, keywords: readonly string[]): boolean {
  return Object.entries(schema).some(
    ([key, value]) => value !== null && !ANNOTATIONS.includes(key) && !keywords.includes(key),
  );
}

function readChoices(plain: Property['enum'], titled: Property['oneOf']): FormChoice[] | undefined {
  if (!Array.isArray(titled)) return Array.isArray(plain) ? plain.map((value) => ({ value, label: value })) : undefined;
  const allowed = plain && new Set(plain);
  return titled
    .filter((option) => typeof option?.const === 'string' && (!allowed || allowed.has(option.const)))
    .map((option) => ({
      value: option.const,
      label: option.title || option.const,
      description: option.description || undefined,
    }));
}

function isConsistent(field: FormField): boolean {
  const { choices, minimum = Number.NEGATIVE_INFINITY, maximum = Number.POSITIVE_INFINITY } = field;
  if (minimum > maximum || (field.fallback !== undefined && !isValidValue(field, field.fallback))) return false;
  if (!choices) return true;
  const distinct = new Set(choices.map(({ value }) => value)).size;
  return (
    distinct === choices.length &&
    distinct <= MAX_CHOICES &&
    distinct >= Math.max(1, field.type === 'array' ? minimum : 1)
  );
}

export function isValidContent({ fields }: Form, content: unknown): boolean {
  if (!isRecord(content)) return false;
  const answers = new Map(Object.entries(content).filter(([, value]) => value !== undefined));
  return (
    fields.filter(({ name }) => answers.has(name)).length === answers.size &&
    fields.every((field) => (answers.has(field.name) ? isValidValue(field, answers.get(field.name)) : !field.required))
  );
}

export function isValidValue(field: FormField, value: unknown): boolean {
  const { minimum = Number.NEGATIVE_INFINITY, maximum = Number.POSITIVE_INFINITY, choices } = field;
  const within = (measure: number): boolean => measure >= minimum && measure <= maximum;
  switch (field.type) {
    case 'boolean':
      return typeof value === 'boolean';
    case 'number':
    case 'integer':
      return (
        (field.type === 'integer' ? Number.isSafeInteger(value) : Number.isFinite(value)) && within(value as number)
      );
    case 'string':
      return (
        typeof value === 'string' &&
        within([...value].length) &&
        (choices?.some((choice) => choice.value === value) ?? true)
      );
    case 'array': {
      if (!Array.isArray(value)) return false;
      const chosen = new Set(value);
      return within(value.length) && choices?.filter((choice) => chosen.has(choice.value)).length === value.length;
    }
  }
}
