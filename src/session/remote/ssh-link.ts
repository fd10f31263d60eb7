import { mkdtemp, rm } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import { AcpHostError } from '../../conversation/errors.js';
import type { OwnedLease } from '../../provider/connection/lease.js';
import { settlesWithin, untilAborted } from '../../support/deadline.js';
import { deferred } from '../../support/deferred.js';
import { AgentProcessError } from '../../support/errors.js';
import { quote } from '../../support/text.js';

import { forwardPort, sshProgram } from './ssh-client.js';
import { READ_SCRIPT, type RemoteLaunch, type Report } from './ssh-script.js';
import { startProgram } from './start-program.js';

/** The other side takes about five seconds to end an agent that resists. */
const GRACE_MS = 8000;
const LAST_WORDS_MS = 500;
const KEPT_LENGTH = 8192;
const UNATTENDED = ['BatchMode=yes', 'RequestTTY=no', 'EscapeChar=none', 'LogLevel=INFO'];
const REMAINS =
  'The agent and its commands end once that machine notices, but that cannot be confirmed, and they may run until then.';

export interface SshRun {
  readonly destination: string;
  readonly launch: RemoteLaunch;
  readonly script: string;
  /** It begins each of the script's reports. */
  readonly mark: string;
  /** A loopback port of this machine that the agent must reach. */
  readonly port?: number;
  readonly signal?: AbortSignal;
  onUnconfirmed?(text: string): void;
}

/** Starts `ssh`, sends it the script, and waits until the other side is ready. If that fails, the error says why. */
export async function openSshLink(run: SshRun): Promise<OwnedLease & { agentPort?: number }> {
  if (run.port === undefined) return connect(run);
  // TMPDIR may be too long for the path of a socket.
  const folder = await mkdtemp('/tmp/acp-host-ssh-');
  try {
    return await connect(run, `${folder}/control`);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function connect(run: SshRun, controlPath?: string): Promise<OwnedLease & { agentPort?: number }> {
  const { destination, port, signal } = run;
  const ssh = await sshProgram({ destination, options: UNATTENDED, remoteCommand: READ_SCRIPT, controlPath, signal });
  const lease = await startProgram(ssh, GRACE_MS);
  const where = quote(destination);
  let agentPort: number | undefined;
  const reports = new Reports(lease.stderr as Readable, run.mark);
  let hasExited = false;
  const exited = lease.exited?.then(() => {
    hasExited = true;
    return settlesWithin(reports.closed, LAST_WORDS_MS);
  });
  try {
    lease.stdin.write(run.script);
    await untilAborted(Promise.race([reports.until(() => reports.has('ready')), exited]), signal);
    if (!reports.has('ready')) throw describeRefusal(run, reports);
    if (controlPath && port)
      agentPort = await forwardPort(controlPath, port, signal).catch(({ stderr = '' }: { stderr?: string }) => {
        signal?.throwIfAborted();
        if (!/port forwarding failed/.test(stderr)) throw describeRefusal(run, reports);
        const message = `${where} refuses to forward a port, which tools and delegates need. Set AllowTcpForwarding there, or leave them out.`;
        throw new AgentProcessError('remote_access_refused', message, { stderr });
      });
  } catch (error) {
    await lease.release();
    throw error;
  }

  let isReported = false;
  return {
    ...lease,
    agentPort,
    describeLoss: () => (reports.hasEnding ? undefined : `The SSH connection to ${where} was lost. ${REMAINS}`),
    async release() {
      const wasLost = hasExited || lease.stdout.readableEnded;
      await lease.release();
      if (isReported || reports.has('ended')) return;
      isReported = true;
      const problem = reports.has('unchecked')
        ? `${where} has no /proc, so a command that left the agent's process group may still run there.`
        : reports.has('left')
          ? `These processes of the agent's on ${where} could not be ended: ${reports.survivors}.`
          : `The SSH connection to ${where} ended without a last word. ${REMAINS}`;
      // A lost connection has been reported as such, and a second error would only hide the first.
      if (reports.has('unchecked') || (wasLost && !reports.has('left'))) run.onUnconfirmed?.(problem);
      else throw new AcpHostError('remote_cleanup_unconfirmed', problem);
    },
  };
}

/** Follows what `ssh` and our script say among the agent's own stderr. */
class Reports {
  readonly #seen = new Set<string>();
  readonly #closed = deferred();
  #onNews: (() => void) | undefined;
  text = '';
  survivors = '';

  constructor(stderr: Readable, mark: string) {
    const report = new RegExp(`^${mark} ([a-z-]+)([ \\d]*)\n`, 'gm');
    stderr.once('close', () => this.#closed.resolve());
    stderr.on('data', (chunk: Buffer) => {
      const text = this.text + chunk.toString();
      for (const [, name = '', pids = ''] of text.matchAll(report)) {
        this.#seen.add(name);
        this.survivors ||= pids.trim();
      }
      this.text = text.slice(-KEPT_LENGTH);
      this.#onNews?.();
    });
  }

  get closed(): Promise<void> {
    return this.#closed.promise;
  }

  get hasEnding(): boolean {
    return this.has('ended') || this.has('unchecked') || this.has('left');
  }

  has(report: Report): boolean {
    return this.#seen.has(report);
  }

  until(holds: () => boolean): Promise<void> {
    return new Promise((resolve) => {
      this.#onNews = () => holds() && resolve();
    });
  }
}

function describeRefusal({ destination, launch, mark }: SshRun, reports: Reports): Error {
  const where = quote(destination);
  if (reports.has('no-folder'))
    return new AcpHostError(
      'folder_not_found',
      `${quote(launch.cwd)} is not a folder on ${where}. Create it, or correct the path.`,
    );
  if (reports.has('no-program')) {
    const remedy =
      'SSH runs it without your login scripts, so give its full path, or set PATH in env (--env in the command).';
    return new AcpHostError(
      'agent_not_found',
      `${quote(launch.command)} was not found on ${where}. Install it there. ${remedy}`,
    );
  }

  const stderr = reports.text.replace(new RegExp(`^${mark} .*$`, 'gm'), '').trim();
  const failure = (
    code: 'remote_unreachable' | 'remote_unverified' | 'remote_access_refused',
    message: string,
  ): Error => new AgentProcessError(code, message, { stderr });
  if (/Host key verification failed/.test(stderr)) {
    const problem = /HAS CHANGED/.test(stderr) ? 'has changed' : 'is not known';
    return failure(
      'remote_unverified',
      `The host key of ${where} ${problem}. Check it by connecting once with ssh yourself.`,
    );
  }
  if (/Permission denied \(|Too many authentication failures/.test(stderr))
    return failure(
      'remote_access_refused',
      `${where} refused your SSH key. Add one that it accepts to ssh-agent; nothing can ask for a password here.`,
    );
  if (reports.has('no-files'))
    return failure('remote_access_refused', `No private folder could be made in /tmp on ${where}.`);
  const cause = stderr ? quote(stderr.split(/\r?\n/).at(-1) ?? '') : 'it ended with no message';
  return failure('remote_unreachable', `SSH could not start the agent on ${where}: ${cause}.`);
}
