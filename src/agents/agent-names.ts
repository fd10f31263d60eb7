// What a typed name means. An agent has a short name, and most have an ID in the ACP registry.
import { findKnownAgent, knownAgents } from './known-agents.js';
import { type NamedAgent, tabledAgents } from './unverified-agents.js';

/** The registry's `kimi` is the Python program kimi-cli. What is proven of Kimi Code does not hold for it. */
const ENTRIES_OF_ANOTHER_PROGRAM = ['kimi'];

/** The agents that have a name, but that we have not run. */
export function unverifiedAgents(): NamedAgent[] {
  return tabledAgents.filter((row) => !namesOf(row).some(findKnownAgent));
}

export function namedAgents(): NamedAgent[] {
  return [...knownAgents, ...unverifiedAgents()];
}

/** Finds a known or an unverified agent, by its name or its registry ID. */
export function findNamedAgent(name: string): NamedAgent | undefined {
  return namedAgents().find((agent) => namesOf(agent).includes(name));
}

/** Every name of the agent that `name` means, with the short one first. */
export function synonymsOf(name: string): string[] {
  const agent = findNamedAgent(name);
  return agent ? namesOf(agent) : [name];
}

export function isSameAgent(name: string, other: string): boolean {
  return synonymsOf(name).includes(other);
}

/** Reads `NAME[@VERSION]`. */
export function splitVersion(text: string): { name: string; version: string | undefined } {
  const [name = '', version] = text.split(/(?<=.)@(.*)/s);
  return { name, version };
}

/** The ID that a name means among the entries of a catalog or a store. An entry with that very ID comes first. */
export function entryIdOf(name: string, entries: readonly { readonly id: string }[]): string {
  if (entries.some(({ id }) => id === name)) return name;
  return findNamedAgent(name)?.registryId ?? name;
}

/** The agent whose asking mode and dialect fit an installed entry. */
export function agentOfEntry(id: string): NamedAgent | undefined {
  if (ENTRIES_OF_ANOTHER_PROGRAM.includes(id) && findKnownAgent(id)) return undefined;
  const agent = findNamedAgent(id);
  return agent?.registryId === id ? agent : undefined;
}

function namesOf({ name, registryId = name }: NamedAgent): string[] {
  return [...new Set([name, registryId])];
}
