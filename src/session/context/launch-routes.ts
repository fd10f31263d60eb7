import * as z from 'zod';
import type { ContextRoute } from '../../agents/known-agent.js';
import type { AgentProviderInstance } from '../../runtime/contracts.js';
import { invalidOptions } from '../../support/errors.js';
import { parseOptions } from '../../support/options.js';
import { quote } from '../../support/text.js';
import type { FoundAgent } from '../agent/found-agent.js';
import { readHandshake } from '../agent/handshake.js';
import { addFile, findUnmetNeed, type Launch, settingsReaderFor } from '../placements/placement.js';

/** What an agent takes either in one of ACP's own fields, or by a route through its launch. */
interface Context {
  readonly instructions?: string;
  readonly additionalDirectories?: readonly string[];
}

const changesSchema = z.strictObject({
  args: z.array(z.string()).optional(),
  env: z.record(z.string(), z.string()).optional(),
});

/**
 * Starts the agent with its own routes, which have to be chosen before it can say what it supports. If it then turns
 * out to have ACP's field, it is started again without that route, so that it gets nothing twice.
 */
export async function startWithContext(
  agent: FoundAgent,
  instructions: string | undefined,
  launch: Launch,
  start: (launch: Launch, context: Context) => Promise<AgentProviderInstance>,
): Promise<AgentProviderInstance> {
  const context = contextOf(agent, instructions);
  const routed = withRoutes(agent, launch, context);
  const instance = await start(routed, context);
  if (routed === launch) return instance;

  const { takes } = await readHandshake(instance);
  const isDoubled = (name: keyof Context): boolean =>
    takes[name] && context[name] !== undefined && !findRouteObstacle(agent, name);
  if (!isDoubled('instructions') && !isDoubled('additionalDirectories')) return instance;
  await instance.dispose();
  const rest = Object.entries(context).filter(([name]) => !takes[name as keyof Context]);
  return start(withRoutes(agent, launch, Object.fromEntries(rest)), context);
}

export function contextOf({ additionalDirectories }: FoundAgent, instructions: string | undefined): Context {
  return { instructions, ...(additionalDirectories.length > 0 && { additionalDirectories }) };
}

/** Says why the agent's own route cannot be taken, or nothing if it can. */
export function findRouteObstacle(agent: FoundAgent, name: keyof Context): string | undefined {
  const route = agent.definition?.[name];
  if (!route) return 'it advertises no field for them';
  // A folder that does not arrive shows as a denial. Instructions would be lost without a sign.
  if (name === 'instructions' && agent.isWrapped && route.needs.some((need) => need !== 'arguments'))
    return 'your command may not hand on the variables and files that carry them';
  return findUnmetNeed(agent.placement, route.needs);
}

/** The launch with each route that can be taken. It is the same object if there is none. */
export function withRoutes(agent: FoundAgent, launch: Launch, context: Context): Launch {
  const follow = <Value>(before: Launch, name: keyof Context, route?: ContextRoute<Value>, value?: Value): Launch =>
    route && value && !findRouteObstacle(agent, name) ? followRoute(agent, before, route, value) : before;
  const { instructions, additionalDirectories } = agent.definition ?? {};
  const instructed = follow(launch, 'instructions', instructions, context.instructions);
  return follow(instructed, 'additionalDirectories', additionalDirectories, context.additionalDirectories);
}

function followRoute<Value>(agent: FoundAgent, before: Launch, route: ContextRoute<Value>, value: Value): Launch {
  function assertDeclared(need: ContextRoute<Value>['needs'][number]): void {
    if (!route.needs.includes(need))
      throw invalidOptions(`A route of ${quote(agent.name)} uses ${need}. Add that to its needs.`);
  }
  const launch = { ...before, files: new Map(before.files) };
  const changes = route.apply(value, {
    args: before.args,
    env: before.env,
    cwd: agent.placement.cwd,
    readFile: settingsReaderFor(agent.placement),
    writeFile(name, content) {
      assertDeclared('generated files');
      return addFile(launch, name, content);
    },
  });
  const { args, env } = parseOptions(changesSchema, changes, "result of the agent's route");
  if (args) assertDeclared('arguments');
  if (env) assertDeclared('variables');
  return { ...launch, args: args ?? before.args, env: { ...before.env, ...env } };
}
