import { existsSync } from 'node:fs';
import { readdir, readFile, realpath, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import envPaths from 'env-paths';
import writeFileAtomic from 'write-file-atomic';
import * as z from 'zod';
import { synonymsOf } from '../agents/agent-names.js';
import { acquireFileLock, type FileLockOptions } from '../process/file-lock.js';
import { driveOf, driveSchema } from '../sandbox/home/drive.js';
import type { SessionBinding } from '../session/index.js';
import { sha256 } from '../support/digest.js';
import { ifMissing, messageOf, namingFile } from '../support/errors.js';
import { describeIssues } from '../support/options.js';
import type { AgentFlags } from './agent-flags.js';
import type { IsolateFlags } from './copies/isolate-flags.js';
import { CommandError, EXIT, usageError } from './failures.js';
import { stopSignal } from './interrupts.js';
import { journalFilesOf } from './journal/records.js';
import { assertRemoteFlags, isRemote, type PlaceFlags } from './remote-flags.js';
import { storedSandboxOf } from './sandbox-flags.js';
import { findOwner, lockOf } from './session-files.js';
import { screen } from './view/screen.js';

/** Many scripts need combining marks and joiners to spell a word. */
const SESSION_NAME = /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}\p{Join_Control}_./-]{0,127}$/u;

const recordSchema = z.lazy(() =>
  z.object({
    /** That of its binding, so that a release which would overlook its machine or sandbox says why it cannot read it. */
    version: z.literal([1, 2, 3, 4], 'a newer acp-host wrote it'),
    name: z.string(),
    updatedAt: z.string(),
    /** Some agents keep nothing of a conversation until they have answered a prompt. */
    neverPrompted: z.literal(true).optional(),
    /** What `--agent`, `--like` and `--model` were. Version 0.1.0 neither writes nor minds these. */
    agent: z.string().optional(),
    like: z.string().optional(),
    model: z.string().optional(),
    /** The sandbox's flags, or `false` outside it. Version 0.2.0 did not record this. */
    sandbox: z
      .union([
        z.literal(false),
        z.object({
          allowRead: z.array(z.string()).optional(),
          allowWrite: z.array(z.string()).optional(),
          hide: z.array(z.string()).optional(),
          allowHost: z.array(z.string()).optional(),
          sandboxHome: z.string().optional(),
        }),
      ])
      .optional(),
    isolateExclude: z.array(z.string()).optional(),
    drive: driveSchema.optional(),
    binding: z.looseObject({
      version: z.literal([1, 2, 3, 4]),
      agent: z.string(),
      location: z.string().optional(),
      sandboxed: z.literal(true).optional(),
      workspace: z.string().optional(),
      cwd: z.string(),
      conversationId: z.string(),
    }),
  }),
);

export type SessionRecord = z.infer<typeof recordSchema> & { readonly file: string };

/** A name that this process holds until it is disposed of. */
export interface NamedSession extends AsyncDisposable {
  readonly name: string;
  readonly file: string;
  readonly binding: SessionBinding | undefined;
  readonly neverPrompted: boolean;
  readonly model: string | undefined;
  save(binding: SessionBinding, state: { prompted: boolean; model: string | undefined }): Promise<void>;
}

/** The name has an owner in the background, through which it must be used. */
export class SessionIsOwned extends Error {}

export type LockHandover = Pick<FileLockOptions, 'heirOf' | 'onClaim'>;

/** Waits until no other run uses the name, for this agent, machine and folder. */
export async function claimNamedSession(
  typed: string,
  flags: AgentFlags & IsolateFlags,
  handover?: LockHandover,
): Promise<NamedSession> {
  const name = typed.normalize();
  if (!SESSION_NAME.test(name)) {
    throw usageError('A session name is up to 128 letters, digits and "_", with ".", "/" or "-" inside.');
  }
  const file = await findFile(typed, flags);
  let told = false;
  const release = await acquireFileLock(lockOf(file), {
    ...handover,
    signal: stopSignal,
    onBusy(pid) {
      if (findOwner(file)) throw new SessionIsOwned(`The session ${name} is running in the background.`);
      if (!told) screen.note(`Waiting for process ${pid}, which is using the session ${name}.`);
      told = true;
    },
  });
  try {
    const stored = await readRecord(file);
    const neverPrompted = !stored || stored.neverPrompted === true;
    return {
      name,
      file,
      binding: stored?.binding,
      neverPrompted,
      model: stored?.model,
      async save(binding, { prompted, model }) {
        const updatedAt = new Date().toISOString();
        const record = {
          version: binding.version,
          name,
          updatedAt,
          agent: flags.agent,
          like: flags.like,
          model,
          sandbox: storedSandboxOf(flags, binding.cwd),
          isolateExclude: flags.isolateExclude,
          drive: binding.location === undefined ? await driveOf(binding.cwd).catch(() => stored?.drive) : undefined,
          binding,
          ...(neverPrompted && !prompted && { neverPrompted }),
        };
        await writeFileAtomic(file, `${JSON.stringify(record, null, 2)}\n`, { mode: 0o600 }).catch(namingFile(file));
      },
      [Symbol.asyncDispose]: release,
    };
  } catch (error) {
    await release();
    throw error;
  }
}

/** The record that a run with these flags would open. It waits for no other run. */
export async function findNamedSession(name: string, flags: AgentFlags): Promise<SessionRecord | undefined> {
  return readRecord(await findFile(name, flags));
}

/** Whether this is the record that a run with these flags would open. */
export async function isRecordOf(record: SessionRecord, name: string, flags: AgentFlags): Promise<boolean> {
  return record.file === (await findFile(name, flags));
}

/** The newest come first. A broken record is reported, and does not hide the rest. */
export async function listNamedSessions(onBroken: (error: unknown) => void): Promise<SessionRecord[]> {
  const records: SessionRecord[] = [];
  for (const name of (await readdir(sessionsFolder()).catch(ifMissing)) ?? []) {
    const record = name.endsWith('.json') && (await readRecord(join(sessionsFolder(), name)).catch(onBroken));
    if (record) records.push(record);
  }
  return records.sort((one, other) => other.updatedAt.localeCompare(one.updatedAt));
}

export async function deleteNamedSession({ file, name }: SessionRecord): Promise<void> {
  // Retry briefly: the lock may belong to another waiting process, which is about to give it up.
  let looks = 0;
  const release = await acquireFileLock(lockOf(file), {
    onBusy(pid) {
      if (findOwner(file)) {
        const message = `The session ${name} is running in the background. First run: acp-host sessions stop ${name}`;
        throw new CommandError('session_in_use', message, EXIT.failed);
      }
      if (++looks > 2)
        throw new CommandError(
          'session_in_use',
          `Process ${pid} is using the session ${name}. Let it end first.`,
          EXIT.failed,
        );
    },
  });
  try {
    for (const path of [...journalFilesOf(file), file]) await rm(path, { force: true });
  } finally {
    await release();
  }
}

/** A local folder is given by its real path. It need not exist, since a deleted folder's sessions can still be deleted. */
export async function placeOf(flags: PlaceFlags): Promise<Pick<SessionBinding, 'cwd' | 'location'>> {
  assertRemoteFlags(flags);
  if (isRemote(flags)) return (await import('./remote-agent.js')).remotePlaceOf(flags);
  const { cwd = '.' } = flags;
  return { cwd: await realpath(cwd).catch(() => resolve(cwd)) };
}

/** Version 0.1.0 stored the names of a session, and of most agents, as they were typed. Such a record comes first. */
export async function findFile(typed: string, flags: AgentFlags): Promise<string> {
  const { cwd, location } = await placeOf(flags);
  const { agent = flags.url && flags.like, command = '' } = flags;
  const place = location === undefined ? [cwd] : [cwd, location];
  const synonyms = agent === undefined ? [] : synonymsOf(agent);
  const stored = [agent ?? command, ...synonyms]
    .flatMap((who) => [typed, typed.normalize()].map((name) => fileOf([name, who, ...place])))
    .find((file) => existsSync(file));
  return stored ?? fileOf([typed.normalize(), synonyms[0] ?? command, ...place]);
}

/** A command's arguments can be secret, so they are stored only as part of a hash. */
function fileOf(identity: readonly [name: string, agent: string, ...place: string[]]): string {
  return join(sessionsFolder(), `${sha256(JSON.stringify(identity))}.json`);
}

export function sessionsFolder(): string {
  // On Linux `log` is the XDG state folder. macOS has none, and there `log` is for files that may be thrown away.
  const { data, log } = envPaths('acp-host', { suffix: '' });
  return join(process.platform === 'darwin' ? data : log, 'sessions');
}

async function readRecord(file: string): Promise<SessionRecord | undefined> {
  try {
    const text = await readFile(file, 'utf8').catch(ifMissing);
    return text === undefined ? undefined : { ...recordSchema.parse(JSON.parse(text)), file };
  } catch (error) {
    const cause = error instanceof z.ZodError ? describeIssues(error.issues) : messageOf(error);
    const remedy = 'Delete it to start that session afresh, or upgrade if it comes from a newer acp-host.';
    const message = `The session record ${file} cannot be read (${cause}). ${remedy}`;
    throw new CommandError('session_record_invalid', message, EXIT.failed);
  }
}
