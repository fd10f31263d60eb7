import { resolve, sep } from 'node:path';
import { isRecord } from '../../support/options.js';
import { REPLAY_PROGRAM } from '../child-programs.js';
import { childCommand, type TestAgentCommand } from '../peer/child.js';
import { inProcessAgent, type TestAgent } from '../peer/in-process.js';
import type { Stdio, WireMessage } from '../peer/stdio.js';
import { readRecording } from './format.js';
import { HostInbox, isRequest } from './host-inbox.js';

/** An agent inside this process that says what a recording says. Rejects if any line of the file is broken. */
export async function replayAgent(file: string): Promise<TestAgent> {
  const path = await checked(file);
  return inProcessAgent((stdio) => serveRecording(path, stdio));
}

/** The command that replays a recording as a child process. Rejects if any line of the file is broken. */
export async function replayAgentCommand(file: string): Promise<TestAgentCommand> {
  return childCommand(REPLAY_PROGRAM, await checked(file));
}

/**
 * Sends the agent's recorded lines in order. At each recorded host message, waits for the live host to send its own.
 */
export async function serveRecording(file: string, stdio: Stdio): Promise<void> {
  const inbox = new HostInbox(stdio);
  const host = new LiveHost();
  for await (const { from, message, text, line } of readRecording(file)) {
    if (from === 'agent') {
      await stdio.stdout(`${message ? host.address(message) : text}\n`);
    } else if (message) {
      const live = await inbox.take(message, `${file}:${line} has ${message.method ?? 'an answer'} next`);
      if (!live) return;
      host.note(message, live);
    }
  }
  if (host.isWaiting) {
    stdio.stderr(`${file} ends before the agent answered.\n`);
    await stdio.exit({ exitCode: 1 });
  }
  await inbox.take(undefined, `${file} has ended`);
}

async function checked(file: string): Promise<string> {
  const path = resolve(file);
  for await (const _entry of readRecording(path));
  return path;
}

/** How the live host differs from the recorded one: in its request IDs and its folder. */
class LiveHost {
  readonly #ids = new Map<unknown, WireMessage['id']>();
  #folders: { readonly recorded: string; readonly live: string } | undefined;

  get isWaiting(): boolean {
    return this.#ids.size > 0;
  }

  note(recorded: WireMessage, live: WireMessage): void {
    if (isRequest(recorded)) this.#ids.set(recorded.id, live.id);
    const [recordedCwd, liveCwd] = [recorded, live].map(({ params }) => isRecord(params) && params.cwd);
    if (typeof recordedCwd === 'string' && typeof liveCwd === 'string') {
      this.#folders = { recorded: recordedCwd, live: liveCwd };
    }
  }

  address(recorded: WireMessage): string {
    const message = { ...recorded };
    const { id, method, params } = recorded;
    if (method === undefined && this.#ids.has(id)) {
      message.id = this.#ids.get(id);
      this.#ids.delete(id);
    } else if (method === 'elicitation/create' && isRecord(params) && this.#ids.has(params.requestId)) {
      message.params = { ...params, requestId: this.#ids.get(params.requestId) };
    }
    return JSON.stringify(message, (key, value: unknown) =>
      key === 'path' || key === 'cwd' ? this.#move(value) : value,
    );
  }

  #move(path: unknown): unknown {
    if (!this.#folders || typeof path !== 'string') return path;
    const { recorded, live } = this.#folders;
    return path === recorded || path.startsWith(recorded + sep) ? live + path.slice(recorded.length) : path;
  }
}
