import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { ZodType } from 'zod';

/** Checks a value against a Zod or other Standard Schema. It rejects with whatever the schema's own code throws. */
export async function validateWith<Output>(
  schema: StandardSchemaV1<unknown, Output>,
  value: unknown,
): Promise<StandardSchemaV1.Result<Output>> {
  if (schema['~standard'].vendor !== 'zod' || !('safeParseAsync' in schema)) return schema['~standard'].validate(value);
  // Zod's `validate` first tries without waiting, and drops the promise of an async refinement, which may then reject.
  const parsed = await (schema as ZodType<Output>).safeParseAsync(value);
  return parsed.success ? { value: parsed.data } : { issues: parsed.error.issues };
}
