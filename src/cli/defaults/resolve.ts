import { isSameAgent } from '../../agents/agent-names.js';
import type { AgentFlags, OwnAgent } from '../agent-flags.js';
import { recallCopy } from '../copies/session-copy.js';
import { usageError } from '../failures.js';
import { placeOf } from '../named-sessions.js';
import { recallAgent, recallLike } from '../recalled-sessions.js';
import { isRemote, type PlaceFlags } from '../remote-flags.js';
import { recallSandbox } from '../session-sandbox.js';
import { type DefaultFiles, type Layer, pick, SANDBOX_KEYS, type UserDefaults, type Values } from './keys.js';

export const FLAG = 'a flag';

const CHOICE_KEYS = ['agent', 'command', 'url'];
/** Beside a default agent, these describe that agent and no other. */
const KEYS_OF_ONE_AGENT = [
  ...CHOICE_KEYS,
  'like',
  'headerFile',
  'allowInsecureHeaders',
  'model',
  'config',
  'signInMethod',
];

/** The `--no-…` form of each key drops these defaults too. */
const DEPENDENT_KEYS = { sandbox: SANDBOX_KEYS, isolate: ['isolateExclude'], verify: ['verifyRetries'] };

export interface Resolved {
  readonly values: Values;
  /** Where each value came from. A value that a `--no-…` flag took away has a source too. */
  readonly sources: Readonly<Record<string, string>>;
  readonly ownAgents: ReadonlyMap<string, OwnAgent>;
}

/** From the strongest: flags, a named session, the project's file, the agent's entry in the user's file, and the rest of it. */
export async function resolveDefaults(typed: Values, files: DefaultFiles): Promise<Resolved> {
  if (typed.sandbox === false && SANDBOX_KEYS.some((key) => typed[key]))
    throw usageError('--no-sandbox does not go with a flag that sets the sandbox up.');
  const user = await files.user();
  const flags = { source: FLAG, values: typed };
  const early: AgentFlags = merge([...userLayers(user, typed), flags]).values;
  const place: PlaceFlags = { cwd: early.cwd, ssh: early.ssh, url: early.url };
  const recalled = await recall(typed, early);
  const session = recalled ? [{ source: `the session ${typed.session}`, values: pick(recalled, () => true) }] : [];
  const project = isRemote(place) ? undefined : await files.project((await placeOf(place)).cwd);
  const defaults = [...userLayers(user, { ...recalled, ...typed }), ...(project ? [project] : []), ...session];
  const layers = [...defaults.map((layer) => withoutOverruled(layer, typed)), flags];
  const { values, sources } = merge(layers);
  const kept = { ...(await recallSandbox(values, typed)), ...(await recallCopy(values, typed)) };
  const keptSources = Object.keys(kept).map((key) => [key, sources[key] ?? `the session ${typed.session}`]);
  return {
    values: { ...values, ...kept },
    sources: { ...sources, ...Object.fromEntries(keptSources) },
    ownAgents: user?.agents ?? new Map(),
  };
}

export function choosesAgent(values: Values): boolean {
  return CHOICE_KEYS.some((key) => typeof values[key] === 'string');
}

async function recall(typed: Values, early: AgentFlags): Promise<Values | undefined> {
  if (typeof typed.session !== 'string') return undefined;
  if (!choosesAgent(typed) && early.url === undefined) return recallAgent(typed.session, early);
  return typed.like === undefined ? recallLike(typed.session, early) : undefined;
}

function userLayers(user: UserDefaults | undefined, chosen: Values): Layer[] {
  if (!user) return [];
  const { source, values, agents } = user;
  const isDefaultAgent = CHOICE_KEYS.some((key) => isSame(chosen[key], values[key]));
  const isAnother = choosesAgent(chosen) && choosesAgent(values) && !isDefaultAgent;
  const isDropped = (key: string): boolean =>
    (isAnother && KEYS_OF_ONE_AGENT.includes(key)) ||
    (key === 'ssh' && typeof chosen.url === 'string') ||
    (key === 'url' && typeof chosen.ssh === 'string') ||
    // `ask` is what happens anyway on a terminal, and would fail every script.
    (key === 'permissions' && values.permissions === 'ask');
  const general = pick(values, (key) => !isDropped(key));
  const [name, entry = {}] = [...agents].find(([own]) => isSame(own, chosen.agent ?? general.agent)) ?? [];
  // The entry's command and variables are added when the agent starts, so that they hold for a delegate too.
  const particular = pick(entry, (key) => !['command', 'like', 'env'].includes(key));
  return [
    { source, values: general },
    { source: `${source} (agents.${name})`, values: particular },
  ];
}

function isSame(one: unknown, other: unknown): boolean {
  return typeof one === 'string' && typeof other === 'string' && isSameAgent(one, other);
}

/** Drops the defaults that a flag of another name stands against. */
function withoutOverruled({ source, values }: Layer, typed: Values): Layer {
  const overruled = Object.entries(DEPENDENT_KEYS).flatMap(([key, others]) => (typed[key] === false ? others : []));
  return { source, values: pick(values, (key) => !overruled.includes(key)) };
}

/** A later layer wins. Settings are merged by key, hidden paths add up, and a project adds to the user's instructions. */
function merge(layers: readonly Layer[]): Pick<Resolved, 'values' | 'sources'> {
  const values: Record<string, unknown> = {};
  const sources: Record<string, string> = {};
  for (const { source, values: layer } of layers) {
    // A model may also be given among the settings. Either form replaces both forms of an earlier layer.
    if (layer.model !== undefined || Object.hasOwn(layer.config ?? {}, 'model')) {
      values.model = undefined;
      values.config &&= pick(values.config as Values, (key) => key !== 'model');
      sources.model = source;
    }
    // An `ask` from a weaker place would make the sandbox's workspace writable after all.
    if (layer.permissions === 'deny' || layer.permissions === 'read-only') values.ask = undefined;
    for (const [key, value] of Object.entries(layer)) {
      const earlier = values[key];
      const adds =
        earlier && value && (key === 'config' || key === 'hide' || (key === 'instructions' && source !== FLAG));
      if (!adds) values[key] = value === false ? undefined : value;
      else values[key] = Array.isArray(earlier) ? earlier.concat(value) : { ...earlier, ...value };
      sources[key] = adds ? `${sources[key]} and ${source}` : source;
    }
  }
  return { values: pick(values, () => true), sources };
}
