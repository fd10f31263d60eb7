import { isRecord } from './options.js';

interface Form {
  readonly keywords: string;
  readonly expected: string;
  fits(value: unknown): boolean;
  /** The schemas inside the value. */
  readonly holds?: 'one' | 'many' | 'one or many';
}

const TYPES: readonly unknown[] = ['object', 'array', 'string', 'number', 'integer', 'boolean', 'null'];
const anything = { expected: 'anything', fits: (): boolean => true };
const isOfType =
  (...types: string[]) =>
  (value: unknown): boolean =>
    types.includes(typeof value);

const FORMS: readonly Form[] = [
  {
    keywords: 'type',
    expected: `one of: ${TYPES.join(', ')}`,
    fits: (value) => [value].flat().every((name) => TYPES.includes(name)),
  },
  { keywords: 'required enum', expected: 'a list', fits: Array.isArray },
  { keywords: '$ref pattern format', expected: 'a string', fits: isOfType('string') },
  { keywords: 'uniqueItems', expected: 'true or false', fits: isOfType('boolean') },
  {
    keywords:
      'minimum maximum multipleOf minLength maxLength minItems maxItems minContains maxContains minProperties maxProperties',
    expected: 'a number',
    fits: isOfType('number'),
  },
  // Draft 4 has booleans here.
  { keywords: 'exclusiveMinimum exclusiveMaximum', expected: 'a number', fits: isOfType('number', 'boolean') },
  { keywords: 'dependentRequired dependencies', expected: 'an object', fits: isRecord },
  { keywords: 'const', ...anything },
  { keywords: 'allOf anyOf oneOf prefixItems', expected: 'a list', fits: Array.isArray, holds: 'many' },
  {
    keywords: 'properties patternProperties dependentSchemas $defs definitions',
    expected: 'an object',
    fits: isRecord,
    holds: 'many',
  },
  {
    keywords:
      'not if then else contains propertyNames additionalProperties additionalItems unevaluatedProperties unevaluatedItems',
    ...anything,
    holds: 'one',
  },
  { keywords: 'items', ...anything, holds: 'one or many' },
];
const FORM_OF = new Map(FORMS.flatMap((form) => form.keywords.split(' ').map((keyword) => [keyword, form] as const)));
const ONLY_DEFINES = ['$defs', 'definitions'];
const ONLY_DESCRIBES = ['$schema', '$id', '$comment', 'title', 'description'];
/** The other keywords of the drafts, and common annotations. They have no form that we check. */
const OTHER_KEYWORDS =
  /^(x-.*|id|\$(anchor|vocabulary|(dynamic|recursive)(Anchor|Ref))|default|examples?|deprecated|(read|write)Only|content(Encoding|MediaType|Schema)|discriminator|markdownDescription)$/;

/** Finds the mistakes in a JSON Schema that the validator would pass over in silence, or refuse every value for. */
export function assertWellFormed(schema: object): void {
  const keys = Object.keys(schema).filter((key) => !ONLY_DESCRIBES.includes(key));
  // Such as an example of the answer, or a schema inside the wrapper of a model's API.
  if (keys.length > 0 && !keys.some((key) => FORM_OF.has(key) && !ONLY_DEFINES.includes(key)))
    throw new Error('Its top level has no keyword such as "type" or "$ref", so any value would fit.');
  assertSubschema(schema, '#');
}

function assertSubschema(schema: unknown, where: string): void {
  if (typeof schema === 'boolean') return;
  if (!isRecord(schema)) throw new Error(`${where} is not a schema.`);
  for (const [keyword, value] of Object.entries(schema)) {
    const form = FORM_OF.get(keyword);
    if (value === undefined || ONLY_DESCRIBES.includes(keyword) || OTHER_KEYWORDS.test(keyword)) continue;
    const here = `${where}/${keyword}`;
    if (!form) throw new Error(`${here} is not a keyword. Correct it, or begin it with "x-" if it is your own.`);
    if (!form.fits(value)) throw new Error(`${here} must be ${form.expected}.`);
    if (form.holds === 'many' || (form.holds === 'one or many' && Array.isArray(value))) {
      for (const [name, member] of Object.entries(value as object)) assertSubschema(member, `${here}/${name}`);
    } else if (form.holds) assertSubschema(value, here);
  }
}
