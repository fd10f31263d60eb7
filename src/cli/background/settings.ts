import { resolve } from 'node:path';
import { sha256 } from '../../support/digest.js';
import { wantsCopy } from '../copies/isolate-flags.js';
import { usageError } from '../failures.js';
import { readNamedVariables } from '../named-variables.js';
import { storedSandboxOf } from '../sandbox-flags.js';
import type { SessionFlags } from '../session-flags.js';
import type { Greeting } from './messages.js';

/** These choose the session, or hold for one prompt or one terminal. Any other flag has to agree with the owner's. */
const FREE_FLAGS = [
  ...['session', 'background', 'agent', 'command', 'cwd', 'ssh', 'url', 'defaults', 'format', 'verbose', 'timeout'],
  ...['file', 'image', 'attach', 'outputSchema', 'patch', 'verify', 'verifyRetries', 'apply', 'branch'],
];
/** A default for one of these must not be passed over in silence, unless the owner was started against it. */
const PROTECTIONS = ['sandbox', 'hide', 'isolate', 'permissions'];
const FILE_FLAGS = ['mcpConfig', 'instructionsFile', 'headerFile', 'record'] as const;

/** What the flags of a whole session come to. They may hold secrets, so each is a digest. */
export function settingsOf(
  flags: SessionFlags,
  { binding, workspace }: Pick<Greeting, 'binding' | 'workspace'>,
): Greeting['settings'] {
  const sandbox = storedSandboxOf(flags, binding.cwd);
  const values = {
    ...flags,
    ...sandbox,
    ...Object.fromEntries(
      FILE_FLAGS.map((key) => [key, flags[key] && filesOf(flags, key).map((path) => resolve(path))]),
    ),
    sandbox: sandbox !== false,
    isolate: wantsCopy(flags) || (workspace.id !== undefined && !flags.leavesCopy),
    env: readNamedVariables(flags.env),
    model: flags.model ?? flags.config?.model,
  };
  const settings = Object.entries(values).filter(([key, value]) => value && !FREE_FLAGS.includes(key));
  return Object.fromEntries(settings.map(([key, value]) => [key, sha256(JSON.stringify(inOrder(value)))]));
}

/** Most defaults do not count, since the owner's own flags may have overruled them. */
export function assertAgreesWithOwner(flags: SessionFlags, greeting: Greeting): void {
  const wanted = settingsOf(flags, greeting);
  const protections = PROTECTIONS.filter((key) => wanted[key] && !greeting.typed.includes(key));
  const compared = new Set([...(flags.typed ?? []), ...protections]);
  // With `--ask`, these presets would no longer keep the sandbox's workspace read-only.
  const isReadOnly = flags.permissions === 'deny' || flags.permissions === 'read-only';
  if (
    isReadOnly &&
    compared.has('permissions') &&
    (flags.typed?.includes('permissions') || !greeting.typed.includes('ask'))
  )
    compared.add('ask');
  const differing = [...compared].filter((key) => {
    const setting = key === 'apply' || key === 'branch' ? 'isolate' : key;
    return wanted[setting] !== greeting.settings[setting];
  });
  if (differing.length === 0) return;
  throw usageError(
    `The session ${flags.session} is running in the background, and was started with other values of: ${differing.map(flagOf).join(', ')}. ` +
      `Leave that out of your flags and defaults, or first run: acp-host sessions stop ${flags.session}`,
  );
}

/** Refuses what `--background` cannot honour. */
export function assertBackgroundFlags(flags: SessionFlags & { readonly patch?: string }): void {
  if (!flags.background) {
    if (flags.idleTimeout !== undefined) throw usageError('--idle-timeout goes only with --background.');
    return;
  }
  if (flags.session === undefined) throw usageError('--background needs a name for the session. Add --session NAME.');
  const late = (['patch', 'apply', 'branch'] as const).find((key) => flags[key]);
  if (late)
    throw usageError(
      `--${late} acts after the turn, which --background does not wait for. Use --isolate, and bring the work back afterwards.`,
    );
  const piped = FILE_FLAGS.find((key) =>
    filesOf(flags, key).some((path) => /^(-$|\/dev\/(stdin|fd\/)|\/proc\/self\/)/.test(path)),
  );
  if (piped)
    throw usageError(`With --background another process opens ${flagOf(piped)}, so it must be a file, not a pipe.`);
}

function filesOf(flags: SessionFlags, key: (typeof FILE_FLAGS)[number]): string[] {
  return [flags[key] || []].flat();
}

function flagOf(key: string): string {
  return `--${key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}

function inOrder(value: unknown): unknown {
  if (Array.isArray(value)) return [...new Set(value)].sort();
  return typeof value === 'object' && value !== null ? Object.entries(value).sort() : value;
}
