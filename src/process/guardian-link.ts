import { type ChildProcess, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { Socket } from 'node:net';
import { fileURLToPath } from 'node:url';
import { ignore } from '../support/cleanup.js';
import { messageOf } from '../support/errors.js';
import { exactEnvironment } from './environment.js';
import type { FamilyRecord } from './family.js';

/** Long enough that sessions opened one after another share a guardian. */
const IDLE_MS = 2000;
/** The least time between two starts, so that a guardian which cannot run does not spin. */
const RESTART_INTERVAL_MS = 1000;

/** Something that the guardian cleans up if the host dies: processes to end, or a folder to remove. */
export type Guarded = { readonly family: FamilyRecord } | { readonly folder: string };

/** One line to the guardian. It replaces the last line with this `id`; without `guarded`, the thing is gone. */
export interface GuardianMessage {
  readonly id: number;
  readonly guarded?: Guarded;
}

/** Keeps one guardian process running, and informed, for as long as there is something to guard. */
export class GuardianLink {
  readonly #lines = new Map<number, string>();
  #child: ChildProcess | undefined;
  #idleTimer: NodeJS.Timeout | undefined;
  #restartTimer: NodeJS.Timeout | undefined;
  #warned = false;

  report(id: number, guarded: Guarded | undefined): void {
    const line = `${JSON.stringify({ id, guarded } satisfies GuardianMessage)}\n`;
    if (guarded) this.#lines.set(id, line);
    else this.#lines.delete(id);

    if (this.#child?.stdin?.writable) this.#child.stdin.write(line);
    else this.#start();

    clearTimeout(this.#idleTimer);
    if (this.#lines.size === 0) this.#idleTimer = setTimeout(() => this.#child?.stdin?.end(), IDLE_MS).unref();
  }

  #start(): void {
    if (this.#child || this.#restartTimer || this.#lines.size === 0) return;
    this.#restartTimer = setTimeout(() => {
      this.#restartTimer = undefined;
      this.#start();
    }, RESTART_INTERVAL_MS).unref();

    try {
      this.#adopt(spawnGuardian());
    } catch (error) {
      this.#warn(messageOf(error));
    }
  }

  #adopt(child: ChildProcess): void {
    child.on('error', (error) => this.#warn(error.message));
    if (child.pid === undefined) return;
    this.#child = child;
    child.once('exit', (exitCode) => {
      if (exitCode) this.#warn(`it exited with code ${exitCode}`);
      this.#child = undefined;
      this.#start();
    });
    child.unref();
    if (child.stdin instanceof Socket) child.stdin.unref();
    child.stdin?.on('error', ignore).write([...this.#lines.values()].join(''));
  }

  #warn(reason: string): void {
    if (this.#warned) return;
    this.#warned = true;
    process.emitWarning(`acp-host could not run its guardian (${reason}). Agents may outlive a host that is killed.`, {
      code: 'process_guardian_unavailable',
    });
  }
}

function spawnGuardian(): ChildProcess {
  const script = fileURLToPath(new URL('./guardian.js', import.meta.url));
  // In a single-file executable, process.execPath would start the application again.
  if (!existsSync(script)) throw new Error(`${script} is missing; keep acp-host out of your bundle`);
  return spawn(process.execPath, [script, process.platform], {
    cwd: '/',
    // Only what the Node binary may need in order to start.
    env: exactEnvironment({ ELECTRON_RUN_AS_NODE: '1', LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH }),
    // Out of reach of Ctrl-C and of any other signal to the host's group.
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
}
