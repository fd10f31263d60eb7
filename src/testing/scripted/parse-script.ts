import * as z from 'zod';
import { invalidOptions } from '../../support/errors.js';
import { callback, isRecord, parseOptions } from '../../support/options.js';
import type { AgentScript, Script } from './types.js';

const object = z.looseObject({});

const tool = z.strictObject({
  title: z.string(),
  id: z.string().optional(),
  kind: z.string().optional(),
  input: z.unknown().optional(),
  locations: z.array(z.string()).optional(),
  diff: z.strictObject({ path: z.string(), oldText: z.string().nullish(), newText: z.string() }).optional(),
  output: z.string().optional(),
  terminal: z.strictObject({ output: z.string().or(z.array(z.string())), exitCode: z.int().optional() }).optional(),
  status: z.string().optional(),
  run: callback().optional(),
});

/** The argument of each action. What goes on the wire is left unchecked, since a script may send anything. */
const ARGUMENTS = {
  say: z.string(),
  think: z.string(),
  plan: z.array(z.string().or(object)),
  tool,
  ask: tool.extend({ options: z.array(object).optional() }),
  mcp: z.strictObject({ name: z.string(), input: object.optional() }),
  form: z.strictObject({ message: z.string(), schema: object }),
  flood: z.strictObject({ chunks: z.int().min(0), text: z.string(), ignoreCancel: z.boolean() }).partial(),
  hang: z.enum(['until-cancel', 'forever']),
  wait: z.int().min(0),
  crash: z.strictObject({ exitCode: z.int(), signal: z.string(), stderr: z.string() }).partial(),
  fail: z.strictObject({ code: z.int(), message: z.string(), data: z.unknown() }).partial(),
  stop: z.string(),
  respond: z.unknown(),
  update: object,
  request: z.string(),
  notify: z.string(),
  raw: z.union([z.string(), z.instanceof(Uint8Array), z.array(object)]),
  stderr: z.string(),
  after: z.unknown(),
};

type ActionName = keyof typeof ARGUMENTS;
const ACTION_NAMES = Object.keys(ARGUMENTS) as ActionName[];

const COMPANIONS: Partial<Record<ActionName, z.ZodRawShape>> = {
  ask: { approved: z.array(z.unknown()).optional(), denied: z.array(z.unknown()).optional() },
  request: { params: object.optional() },
  notify: { params: object.optional() },
};

const STEPS = new Map(
  ACTION_NAMES.map((name) => [name, z.strictObject({ [name]: ARGUMENTS[name], ...COMPANIONS[name] })]),
);

const agentScript = z
  .strictObject({
    turns: z.array(z.unknown()),
    initialize: object,
    configOptions: z.array(object),
    modes: object,
    handlers: object,
  })
  .partial();

/** Checks a script up front, so that a mistyped step throws instead of being silently skipped. */
export function parseScript(script: Script): AgentScript {
  const full = (Array.isArray(script) || typeof script === 'function' ? { turns: [script] } : script) as AgentScript;
  const { turns = [], handlers = {} } = parseOptions(agentScript, full, 'script');
  for (const [index, turn] of turns.entries()) checkSteps(turn, `turn ${index + 1}`);
  for (const [method, handler] of Object.entries(handlers)) checkSteps(handler, `the ${method} handler`);
  return full;
}

export function actionOf(step: unknown): ActionName | undefined {
  return isRecord(step) ? ACTION_NAMES.find((name) => name in step) : undefined;
}

function checkSteps(steps: unknown, place: string): void {
  if (steps === undefined || typeof steps === 'function') return;
  if (!Array.isArray(steps)) throw invalidOptions(`Invalid script: ${place} must be a list of steps or a function.`);
  for (const [index, step] of steps.entries()) {
    const stepPlace = `step ${index + 1} of ${place}`;
    const action = actionOf(step);
    const schema = action && STEPS.get(action);
    if (!schema) throw invalidOptions(`Invalid script: ${stepPlace} needs one of ${ACTION_NAMES.join(', ')}.`);
    const checked = parseOptions(schema, step, `script, ${stepPlace}`);
    for (const branch of ['approved', 'denied', 'after']) checkSteps(checked[branch], `"${branch}" in ${stepPlace}`);
  }
}
