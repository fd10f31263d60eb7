import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import { invalidOptions, messageOf } from '../../support/errors.js';
import { compileStrictSchema } from '../../support/json-schema.js';
import { validateWith } from '../../support/standard-schema.js';
import { shorten } from '../../support/text.js';
import { assertExact } from './exact-json.js';

const MAX_ISSUES = 20;
const MAX_ISSUE_LENGTH = 500;

export type Verdict = { readonly value: unknown } | { readonly issues: readonly string[] };

/** Either kind of schema, ready for use. */
export interface OutputSchema {
  /** What the model is shown. A Standard Schema need not be able to give one. */
  readonly jsonSchema: object | undefined;
  check(json: string): Promise<Verdict>;
}

/** Throws `invalid_options` for a JSON Schema that cannot be enforced. */
export function compileOutputSchema(schema: object): OutputSchema {
  const standard = (schema as Partial<StandardSchemaV1>)['~standard'];
  const validate = standard ? standardValidator(schema as StandardSchemaV1) : jsonSchemaValidator(schema);
  const validateExact = async (json: string): Promise<Verdict> => {
    assertExact(json);
    return validate(json);
  };
  return {
    jsonSchema: standard ? toJsonSchema(standard) : schema,
    async check(json) {
      const verdict = await validateExact(json).catch((error: unknown) => ({ issues: [messageOf(error)] }));
      if (!('issues' in verdict)) return verdict;
      return { issues: verdict.issues.slice(0, MAX_ISSUES).map((issue) => shorten(issue, MAX_ISSUE_LENGTH)) };
    },
  };
}

function standardValidator(schema: StandardSchemaV1): OutputSchema['check'] {
  return async (json) => {
    const checked = await validateWith(schema, JSON.parse(json));
    if (!checked.issues) return { value: checked.value };
    const issues = checked.issues.map(({ path = [], message }) => {
      const keys = [...path].map((segment) => String(typeof segment === 'object' ? segment.key : segment));
      return `${['#', ...keys].join('/')}: ${message}`;
    });
    return { issues };
  };
}

function jsonSchemaValidator(schema: object): OutputSchema['check'] {
  try {
    const check = compileStrictSchema(schema);
    return async (json) => {
      const value: unknown = JSON.parse(json);
      const issues = check(json).map(({ location, message }) => `${location || '#'}: ${message}`);
      return issues.length > 0 ? { issues } : { value };
    };
  } catch (error) {
    throw invalidOptions(`The output schema cannot be used: ${messageOf(error)}`);
  }
}

function toJsonSchema(standard: object): object | undefined {
  try {
    return (standard as Partial<StandardJSONSchemaV1.Props>).jsonSchema?.input({ target: 'draft-2020-12' });
  } catch {
    return undefined;
  }
}
