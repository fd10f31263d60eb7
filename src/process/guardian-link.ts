import { type ChildProcess, spawn } from 'node:child_process';
import { Socket } from 'node:net';
import { ignore } from '../support/cleanup.js';
import { messageOf } from '../support/errors.js';
import { embeddedProgramCommand } from './embedded-program.js';
import { exactEnvironment } from './environment.js';
import type { FamilyRecord } from './family.js';
import { source } from './guardian-source.js';

/** How long an idle guardian stays, so that sessions opened one after another share it. */
const IDLE_MS = 2000;
/** The least time between two starts, so that a guardian which cannot run is not restarted in a tight loop. */
const RESTART_INTERVAL_MS = 1000;

/** Something that the guardian cleans up if the host dies: processes, a folder, or a sandbox's use of sign-ins. */
export type Guarded = { readonly family: FamilyRecord } | { readonly folder: string } | { readonly signIns: object };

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
  const { executable, args, env } = embeddedProgramCommand('acp-host-guardian', source, [process.platform]);
  return spawn(executable, args, {
    cwd: '/',
    env: exactEnvironment(env),
    // In a process group of its own, Ctrl-C and other signals to the host's group do not reach it.
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
}
