// Never run: test/docs/snippets.test.ts compiles it.
import type { AgentOutcomeUnknownError, ChangedFile, Session } from 'acp-host';
import { expectTypeOf } from 'vitest';
import * as z from 'zod';

declare const session: Session;

const output = z.object({ fixed: z.boolean(), count: z.string().transform(Number) });
const checked = await session.prompt('Go', { output, trackChanges: true }).result;
if (checked.outcome === 'completed') expectTypeOf(checked.output).toEqualTypeOf<{ fixed: boolean; count: number }>();
else expectTypeOf(checked.output).toEqualTypeOf<undefined>();

/** The usual types of JSON Schema are interfaces, which have no index signature. */
interface JsonSchema {
  type?: string;
}
declare const jsonSchema: JsonSchema;
const untyped = await session.prompt('Go', { output: jsonSchema }).result;
if (untyped.outcome === 'completed') expectTypeOf(untyped.output).toBeUnknown();

expectTypeOf(await session.prompt('Go').result).not.toHaveProperty('output');
expectTypeOf<AgentOutcomeUnknownError['changes']>().toEqualTypeOf<readonly ChangedFile[] | undefined>();
