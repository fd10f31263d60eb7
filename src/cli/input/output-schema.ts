import { messageOf } from '../../support/errors.js';
import { compileStrictSchema } from '../../support/json-schema.js';
import { isRecord } from '../../support/options.js';
import { badFile } from './files.js';
import { readJsonc } from './jsonc.js';

/** The session checks the schema too, but only once the agent has started. */
export async function readOutputSchema(path: string): Promise<Record<string, unknown>> {
  const file = { path, role: 'schema', maxBytes: 2 ** 20 };
  const schema = await readJsonc(file, Number);
  if (!isRecord(schema)) throw badFile(file, 'it is not a JSON object, such as {"type": "string"}');
  try {
    compileStrictSchema(schema);
    return schema;
  } catch (error) {
    throw badFile(file, messageOf(error).replace(/\.$/, ''));
  }
}
