import { basename } from 'node:path';
import type { AgentDefinition } from './known-agent.js';
import { knownAgents } from './known-agents.js';
import { tabledAgents } from './unverified-agents.js';

/** These also hold much of a project's ordinary work, so they are kept only from an agent that has settings in them. */
const MIXED_FOLDERS = ['.github'];
/** What a program's name has around the product's, as in `@vendor/novel-acp@2` or `novel-agent.mjs`. */
const AROUND_THE_NAME = /(-?(acp|cli|agent|code))*(\.\w+|@.*)?$/;

/** How an agent is started, and what it says of its own settings. */
export interface StartedAgent {
  readonly definition: AgentDefinition | undefined;
  readonly name: string;
  /** Its command and arguments, if it is a program of this machine. */
  readonly commandLine?: readonly string[];
}

/** An edit to any agent's settings can widen what a later run may do, so those of all that have a name here are protected. */
export function agentSettingsNames(running: readonly StartedAgent[]): string[] {
  const named = [...knownAgents, ...tabledAgents].flatMap(({ settingsPaths }) => settingsPaths);
  const own = running.flatMap(({ definition, name, commandLine = [] }) => [
    ...(definition?.settingsPaths ?? []),
    // A known agent's list is complete. Most others keep their settings in a folder that is named like them.
    ...(knownAgents.some((known) => known.name === definition?.name)
      ? []
      : [name, ...programsIn(commandLine)].flatMap(dotFoldersNamedLike)),
  ]);
  return [...new Set([...named.filter((name) => !MIXED_FOLDERS.includes(name)), ...own])];
}

/** The command may be only a runner, such as `node` or `npx`. Its first argument that is no flag is then the agent. */
function programsIn(commandLine: readonly string[]): string[] {
  return commandLine.filter((word) => !word.startsWith('-')).slice(0, 2);
}

function dotFoldersNamedLike(program: string): string[] {
  const name = basename(program).slice(0, 255).toLowerCase();
  return [name, name.replace(AROUND_THE_NAME, '')].filter((form) => /^\w[\w-]*$/.test(form)).map((form) => `.${form}`);
}
