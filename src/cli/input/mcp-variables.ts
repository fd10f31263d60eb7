import { homedir } from 'node:os';
import { basename, resolve, sep } from 'node:path';
import { splitVersion } from '../../agents/agent-names.js';
import { findKnownAgent } from '../../agents/index.js';
import type { AgentOptions } from '../../session/index.js';
import { environmentFor } from '../../session/placements/variables.js';

/** In braces, where a default may be another variable; OpenCode's form; and a bare name, only where it cannot be part of a password. */
const REFERENCE =
  /\$\{(?:env:)?((?:[^{}]|\{[^{}]*\})+)\}|\{(?:env:|(?=file:))([^{}]+)\}|(?<=^|^Bearer )\$([A-Z_][A-Z\d_]*)$/g;

/**
 * Expands the variables of an MCP file. The values go to the agent, so they come only from the environment that it
 * gets anyway: a project's file cannot fetch a secret that `--clean-env` keeps back.
 */
export class McpVariables {
  readonly used = new Set<string>();
  /** The references that were left as they are. */
  readonly unset = new Set<string>();
  readonly isRemote: boolean;
  readonly #environment: ReadonlyMap<string, string | undefined>;
  readonly #editorValues: ReadonlyMap<string, string | undefined>;

  constructor({ agent, env, via, cwd = '.' }: AgentOptions) {
    const like = typeof agent === 'string' || 'asking' in agent ? agent : agent.like;
    const definition = typeof like === 'string' ? findKnownAgent(splitVersion(like).name) : like;
    this.isRemote = via !== undefined || (typeof agent === 'object' && 'url' in agent);
    this.#environment = new Map(Object.entries(this.isRemote ? { ...env } : environmentFor(env, definition)));
    this.#editorValues = new Map([
      ['workspaceFolder', resolve(cwd)],
      ['workspaceFolderBasename', basename(resolve(cwd))],
      ['userHome', this.isRemote ? env?.HOME : homedir()],
      ['pathSeparator', sep],
      ['/', sep],
    ]);
  }

  get usedValues(): string[] {
    return [...this.used].flatMap((name) => this.#environment.get(name) ?? []);
  }

  expand(text: string): string {
    return text.replace(REFERENCE, (reference, braced?: string, openCode?: string, bare?: string) => {
      const [name = '', ...rest] = (braced ?? openCode ?? bare ?? '').split(':-');
      const value = this.#editorValues.get(name) ?? this.#environment.get(name);
      if (!value && rest.length > 0) return this.expand(rest.join(':-'));
      if (value === undefined) this.unset.add(reference);
      else this.used.add(name);
      return value ?? reference;
    });
  }
}
