import * as z from 'zod';
import { type AcpDialect, dialectSchema } from '../provider/dialect.js';
import { sandboxNeedsSchema } from '../sandbox/needs.js';
import { callback, parseOptions } from '../support/options.js';
import type { AgentDefinition, AskingRules, ContextRoute } from './known-agent.js';

/** Only `name` and `command` are required. */
export interface AgentDescription extends Partial<Omit<AgentDefinition, 'variables' | 'asking'>> {
  readonly name: string;
  readonly command: string;
  readonly variables?: Partial<AgentDefinition['variables']>;
  /** Default `{ kind: 'unverified' }`. */
  readonly asking?:
    | ({ readonly kind: 'asks' | 'unverified' } & Partial<AskingRules>)
    | { readonly kind: 'never'; readonly reason: string };
}

/** Describes an agent of your own, to pass as `agent` or `like`. Throws `invalid_options` for a wrong field. */
export function defineAgent(description: AgentDescription): AgentDefinition {
  const { title, ...agent } = parseOptions(descriptionSchema, description, 'agent definition');
  return Object.freeze({ ...agent, title: title ?? agent.name, dialect: agent.dialect as AcpDialect });
}

const descriptionSchema = z.lazy(() => {
  const words = z.array(z.string().min(1)).default([]);
  const setting = z
    .strictObject({ id: z.string().min(1), value: z.string(), safeValues: z.array(z.string()) })
    .refine(({ value, safeValues }) => safeValues.includes(value), 'Expected value to be one of safeValues');
  const version = z.string().regex(/^\d+(\.\d+)*(-.+)?$/, 'Expected a version, such as "1.7.0"');
  const segment = z
    .string()
    .regex(/^(?!\.\.?$)[^/\\]+$/, 'Expected the name of one file or folder, such as ".myagent"');
  const needs = z.array(z.enum(['arguments', 'variables', 'generated files']));
  const route = <Value>() => z.strictObject({ needs, apply: callback<ContextRoute<Value>['apply']>() }).optional();
  return z.strictObject({
    name: z.string().regex(/^[\w.@-]{1,64}$/, 'Expected 1 to 64 letters, digits, ".", "@", "_" or "-"'),
    title: z.string().min(1).optional(),
    // A known agent has this, and may be the base of a definition.
    registryId: z.string().optional(),
    command: z.string().min(1),
    args: z.array(z.string()).default([]),
    install: z.string().default(''),
    variables: z.strictObject({ names: words, prefixes: words }).prefault({}),
    defaultEnv: z.record(z.string(), z.string()).optional(),
    settingsPaths: z.array(segment).default([]),
    acceptsHostFs: z.boolean().default(true),
    usageScope: z.enum(['turn', 'last_model_call', 'session']).optional(),
    mcpRemedy: z.string().min(1).optional(),
    unattendedSignIn: z
      .strictObject({
        methodId: z.string().min(1),
        variables: z.array(z.string().min(1)).min(1).optional(),
        env: callback<(env: Readonly<Record<string, string>>) => Record<string, string>>().optional(),
      })
      .optional(),
    sandbox: sandboxNeedsSchema.optional(),
    instructions: route<string>(),
    keepsFirstInstructions: z.boolean().optional(),
    dropsImagesBesideFiles: z.boolean().optional(),
    additionalDirectories: route<readonly string[]>(),
    dialect: dialectSchema.default({}),
    asking: z
      .discriminatedUnion('kind', [
        z.strictObject({
          kind: z.enum(['asks', 'unverified']),
          settings: z.array(setting).default([]),
          args: z.array(z.string()).optional(),
          env: callback<NonNullable<AskingRules['env']>>().optional(),
          confirm: callback<NonNullable<AskingRules['confirm']>>().optional(),
          oldestVersion: version.optional(),
          reportedNames: z.array(z.string().min(1)).optional(),
          sessionMeta: z.record(z.string(), z.json()).optional(),
        }),
        z.strictObject({ kind: z.literal('never'), reason: z.string().min(1) }),
      ])
      .prefault({ kind: 'unverified' }),
  });
});
