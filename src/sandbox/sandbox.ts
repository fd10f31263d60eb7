import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { embeddedProgramCommand } from '../process/embedded-program.js';
import { writePrivateFiles } from '../process/private-folder.js';
import { type ProcessTree, spawnProcessTree } from '../process/process-tree.js';
import { ignore, retryableCleanup } from '../support/cleanup.js';
import type { Warn } from '../support/codes.js';
import { untilAborted } from '../support/deadline.js';
import { CodedError, codeOf, messageOf } from '../support/errors.js';
import { findProgram } from '../support/find-program.js';
import { isLoopback } from '../support/loopback.js';
import { realLocation } from '../support/paths.js';
import { quote } from '../support/text.js';
import { WarningQueue } from '../support/warning-queue.js';
import { bubblewrapArguments, findBubblewrap, probeBubblewrap } from './bubblewrap.js';
import { CopyView } from './copy-view.js';
import { refusedPath, unavailable } from './errors.js';
import { coversLostSocket, type Mount } from './files/mounts.js';
import { type FilePlan, type Program, planFiles } from './files/plan-files.js';
import { type Destination, destinationOf, formatDestination } from './hosts.js';
import { describeRefusal, forwardedPort, innerAddress, planNetwork, type Route } from './network.js';
import type { LaunchSandbox } from './options.js';
import { RelayLink } from './relay-link.js';
import { source as relaySource } from './relay-source.js';
import { systemCallFilter } from './system-calls.js';

/**
 * SIGTERM would make bubblewrap kill the agent at once. The agent gets that signal itself, and time to act on it.
 * The script's first argument is the filter of system calls, which bubblewrap reads from descriptor 3.
 */
const START_SCRIPT = 'trap "" TERM; exec "$@" 3<"$0"';
const FILTER_FILE = 'seccomp';

export interface SandboxLaunch extends Program {
  /** The workspace. */
  readonly cwd: string;
  readonly env: Readonly<Record<string, string>>;
  readonly shutdownTimeoutMs: number;
  readonly sandbox: LaunchSandbox;
  /** Other programs that the agent will be told to start. */
  readonly helpers: readonly Program[];
  /** Servers that the agent will be told to call. Being listed here allows nothing. */
  readonly urls: readonly string[];
  /** Holds files that the host generated for the agent. */
  readonly generatedFolder: string | undefined;
  readonly signal: AbortSignal;
  /** Gets the warnings that are left when the sandbox ends. */
  readonly onLateWarning: Warn;
}

/** One confined agent: its processes, its ways out, and the checks on what it leaves behind. */
export class Sandbox {
  readonly warnings = new WarningQueue();
  /** Ends everything. It may be called again after a failure. */
  readonly stop = retryableCleanup(() => this.#stop());
  /** The private copy that it shows in place of the workspace. */
  readonly copy: CopyView | undefined;
  readonly #launch: SandboxLaunch;
  readonly #lifetime = new AbortController();
  readonly #routed = new Set<string>();
  readonly #cleanups: (() => unknown)[] = [];
  #files: FilePlan | undefined;
  #link: RelayLink | undefined;
  #tree: ProcessTree | undefined;

  constructor(launch: SandboxLaunch) {
    this.#launch = launch;
    this.copy = launch.sandbox.copy && new CopyView(launch.sandbox.copy);
  }

  /** If it rejects, call `stop`. An agent that cannot be started gives an error with the system's code. */
  async start(): Promise<Omit<ProcessTree, 'stop' | 'pid'>> {
    const { executable, args, cwd, sandbox, helpers, generatedFolder, signal } = this.#launch;
    const { agent = { name: basename(executable) }, ...options } = sandbox;
    const warn = this.warnings.add;
    await findBubblewrap();
    const relay = embeddedProgramCommand('acp-host-sandbox', relaySource, []);
    const node = { executable: (await findProgram(relay.executable)) ?? relay.executable, args: [] };
    const network = planNetwork({
      hosts: options.hosts ?? [],
      services: agent.sandbox?.services?.(this.#launch.env) ?? [],
      optionalHosts: agent.sandbox?.optionalHosts ?? [],
      env: this.#launch.env,
      signal: this.#lifetime.signal,
      warn,
    });
    const ownFolder = resolve(tmpdir(), `acp-host-${crypto.randomUUID()}`);
    const programs = [node, { executable, args }, ...helpers];
    const files = await planFiles({
      cwd,
      copy: this.copy,
      env: network.env,
      options,
      agent,
      programs,
      generatedFolder,
      ownFolder,
      warn,
      addCleanup: (cleanUp) => this.#cleanups.push(cleanUp),
    });
    this.#files = files;
    const signInsReady = files.home?.syncSignIns();

    const bwrap = await findBubblewrap(files.untrusted);
    const link = await this.#openLink(ownFolder, files);
    // Any user of the machine can read a command line, so the agent's variables are sent over the socket instead.
    const tree = await this.#spawn(bwrap, link, files.toMount, (mounts) => ({
      args: [
        '-c',
        START_SCRIPT,
        join(ownFolder, FILTER_FILE),
        ...files.enter,
        bwrap,
        '--seccomp',
        '3',
        ...bubblewrapArguments(mounts, files.identity, files.project),
        node.executable,
        ...relay.args,
      ],
      env: Object.fromEntries(Object.entries(relay.env).flatMap(([name, value]) => (value ? [[name, value]] : []))),
    }));

    await untilAborted(Promise.all(network.routes.map((route) => this.#addRoute(route))), signal);
    await signInsReady;
    this.#warnOfUnreachableUrls();
    const pinned = files.toMount.flatMap((mount) =>
      'inode' in mount && mount.inode !== undefined ? [[mount.path, `${mount.inode}`] as const] : [],
    );
    await untilAborted(link.send({ kind: 'start', executable, args, env: files.env, pinned }), signal).catch(
      explainStale,
    );
    // Bubblewrap turns a signal into an exit code, so the status that the relay reports is preferred.
    const exited = tree.exited.then(async (outer) => (await link.ended) ?? outer);
    return { stdin: tree.stdin, stdout: tree.stdout, stderr: tree.stderr, exited };
  }

  /** Makes a server of the host's reachable inside, if it is on a loopback address. */
  readonly forward = async (url: string): Promise<void> => {
    const destination = destinationOf(new URL(url));
    if (this.#isUnreachable(destination)) await this.#addRoute(forwardedPort(destination));
  };

  /** Where `path` really leads on the host's disk, if the agent has this access to that place. */
  readonly locate = async (path: string, access: 'read' | 'write'): Promise<string | undefined> => {
    const { copy } = this;
    const named = await realLocation(path, copy?.onDisk).catch(() => undefined);
    // Inside, there is nothing at the copy's own path.
    if (!named || (copy && copy.toNamed(named) !== named)) return undefined;
    const real = copy?.toCopy(named) ?? named;
    const allowed = this.#files?.mounts.accessTo(real);
    if (!allowed || access === 'read') return allowed && (copy?.onDisk(named) ?? real);
    // A mounted overlay does not notice a write from outside.
    const isWritable = allowed === 'write' && !copy?.overlayAt(real);
    return isWritable && !this.#files?.protection.isSettingsPath(real) ? real : undefined;
  };

  /** Saves refreshed tokens, and warns of new settings files. It never rejects. */
  async check(): Promise<void> {
    this.#files?.hidden.reportUncovered(this.#files.mounts);
    const searched = this.#files?.protection.reportNewSettings().catch((error: unknown) => {
      this.warnings.add('sandbox_search_incomplete', `The search for new settings files failed: ${messageOf(error)}`);
    });
    await Promise.all([searched, this.#files?.git.afterTurn(), this.#files?.home?.syncSignIns()]);
  }

  /** Resolves once the relay has connected. Bubblewrap fails on the cover of a socket that has just gone, and is then tried again. */
  async #spawn(
    bwrap: string,
    link: RelayLink,
    planned: readonly Mount[],
    shellCallFor: (mounts: readonly Mount[]) => { args: string[]; env: Record<string, string> },
  ): Promise<ProcessTree> {
    const { shutdownTimeoutMs, signal } = this.#launch;
    const mounts = planned.filter((mount) => !coversLostSocket(mount));
    const tree = await spawnProcessTree({
      ...shellCallFor(mounts),
      executable: '/bin/sh',
      cwd: '/',
      shutdownTimeoutMs,
      descendants: 'end',
    });
    this.#tree = tree;
    if (!(await untilAborted(Promise.race([link.connected, tree.exited]), signal))) return tree;
    if (!mounts.some(coversLostSocket)) throw await explainEarlyExit(bwrap, tree);
    await tree.stop();
    return this.#spawn(bwrap, link, mounts, shellCallFor);
  }

  async #openLink(folder: string, { ownFiles }: FilePlan): Promise<RelayLink> {
    try {
      const removeFolder = writePrivateFiles(
        folder,
        new Map<string, string | Uint8Array>(ownFiles).set(FILTER_FILE, systemCallFilter()),
      );
      this.#cleanups.push(removeFolder);
      const link = new RelayLink(folder);
      this.#link = link;
      this.#cleanups.push(retryableCleanup(() => link.close()));
      await link.listen();
      return link;
    } catch (error) {
      throw unavailable(
        `its socket could not be made (${messageOf(error)})`,
        'Set TMPDIR to a folder that can be written.',
      );
    }
  }

  async #addRoute(route: Route): Promise<void> {
    const address = formatDestination(route);
    this.#routed.add(address);
    await this.#link?.addRoute(route).catch((error: unknown) => {
      throw unavailable(`it could not listen on ${address} (${codeOf(error)})`, 'Choose another address or port.');
    });
  }

  #isUnreachable(destination: Destination): boolean {
    return isLoopback(destination.name) && !this.#routed.has(formatDestination(innerAddress(destination)));
  }

  /** A loopback connection does not pass the proxy, so its failure would go unnoticed. */
  #warnOfUnreachableUrls(): void {
    for (const destination of this.#launch.urls.map((url) => destinationOf(new URL(url)))) {
      if (this.#isUnreachable(destination)) this.warnings.add('sandbox_host_refused', describeRefusal(destination));
    }
  }

  async #stop(): Promise<void> {
    await this.#tree?.stop();
    this.#lifetime.abort();
    if (this.#tree) await this.check();
    // One that fails must not leave a copy of a sign-in behind, so all run before the failure is thrown.
    const failures: unknown[] = [];
    for (const cleanUp of this.#cleanups.toReversed())
      await Promise.resolve()
        .then(cleanUp)
        .catch((error: unknown) => failures.push(error));
    if (this.#tree) this.warnings.sendTo(this.#launch.onLateWarning);
    if (failures.length > 0) throw failures[0];
  }
}

/** No agent has run yet, so what is on stderr is from bubblewrap or Node, and holds no secret. */
async function explainEarlyExit(bwrap: string, { stderr }: ProcessTree): Promise<Error> {
  const chunks = await stderr.toArray({ signal: AbortSignal.timeout(1000) }).catch(ignore);
  await probeBubblewrap(bwrap);
  const said = quote(String(Buffer.concat(chunks ?? [])).trim(), 500);
  return new CodedError(
    'sandbox_unavailable',
    `The sandbox could not be set up: ${said}. Check the paths that it shares.`,
  );
}

function explainStale(error: unknown): never {
  if (codeOf(error) !== 'ESTALE') throw error;
  throw refusedPath('Shared folders or settings files were moved while the sandbox was set up. Try again.');
}
