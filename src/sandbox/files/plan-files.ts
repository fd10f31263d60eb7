import { homedir, tmpdir } from 'node:os';
import { dirname, join, relative, resolve } from 'node:path';
import { CERTIFICATE_VARIABLES } from '../../support/certificates.js';
import { findProgram } from '../../support/find-program.js';
import { realLocation } from '../../support/paths.js';
import { TOOL_SETTINGS } from '../../support/tool-settings.js';
import type { CopyView } from '../copy-view.js';
import { type Identity, identityInside, passwdFile } from '../home/identity.js';
import { clearWayFor, mountPrivateHome, type PrivateHome } from '../home/private-home.js';
import { UserFolders, withoutFolderVariables } from '../home/user-folders.js';
import type { Lifecycle } from '../lifecycle.js';
import type { SandboxedAgent, SandboxOptions } from '../options.js';
import { holdOverlays } from '../overlays.js';
import { RELAY_FOLDER } from '../relay-messages.js';
import { assertHomeOutside, moveToProject, shareFromCopy } from './copy-mounts.js';
import { GitView } from './git-view.js';
import { coverSessionSockets, HiddenPaths } from './hidden-paths.js';
import { isWithin, type Mount, Mounts } from './mounts.js';
import { placePnpmStore } from './pnpm-store.js';
import { ProgramMounts } from './programs.js';
import { Protection } from './protection.js';
import { resolveSharedPaths } from './shared-paths.js';
import { mountSystem } from './system.js';
import { look, placesOnWay, realOf, tracePath } from './trace-path.js';
import { checkUncheckedSessions, recordUncheckedSession } from './unchecked-sessions.js';

/** The command's defaults, installed agents, named sessions and caches. Each decides what a later run does. */
const OWN_FOLDERS = ['.config/acp-host', '.local/share/acp-host/agents', '.local/state/acp-host', '.cache/acp-host'];

export interface Program {
  readonly executable: string;
  readonly args: readonly string[];
}

export interface FileRequest extends Lifecycle {
  readonly cwd: string;
  /** Is shown in place of `cwd`. */
  readonly copy: CopyView | undefined;
  readonly env: Readonly<Record<string, string>>;
  readonly options: SandboxOptions;
  readonly agent: SandboxedAgent;
  /** The agent, and whatever else must run inside. */
  readonly programs: readonly Program[];
  /** Holds files that the host generated for the agent. */
  readonly generatedFolder: string | undefined;
  /** Will hold `FilePlan.ownFiles` and the relay's socket. */
  readonly ownFolder: string;
}

export interface FilePlan {
  /** The agent's working folder. */
  readonly project: string;
  /** Has a private copy at its own path, not yet at the project's. */
  readonly mounts: Mounts;
  /** What must come before bubblewrap on its command line. */
  readonly enter: readonly string[];
  /** What bubblewrap is to mount, in order. */
  readonly toMount: readonly Mount[];
  /** The folders that an agent may have written. */
  readonly untrusted: readonly string[];
  readonly protection: Protection;
  readonly git: GitView;
  readonly hidden: HiddenPaths;
  readonly home: PrivateHome | undefined;
  readonly identity: Identity;
  readonly ownFiles: ReadonlyMap<string, string>;
  readonly env: Readonly<Record<string, string>>;
}

/** Decides which files the agent sees, and makes its private HOME ready. */
export async function planFiles(request: FileRequest): Promise<FilePlan> {
  const { env, agent, copy, ownFolder, warn, addCleanup } = request;
  const { folders = [] } = agent.sandbox ?? {};
  const user = new UserFolders(realOf(env.HOME || homedir()), env);
  const homes = [user.home, realOf(homedir())];
  const settingsNames = new Set([...TOOL_SETTINGS, ...(agent.settingsPaths ?? [])]);
  // The host follows a settings or sign-in file that is a link, so the agent must not control where it leads.
  const statePaths = [
    user.sandboxes,
    ...OWN_FOLDERS.map((path) => user.locate({ path })),
    ...folders.flatMap((folder) => [
      ...['', ...(folder.settings ?? [])].map((name) => join(user.locate(folder), name)),
      ...(folder.signIns ?? []).map((name) => user.locateSignIn(folder, name)),
    ]),
    ...[...settingsNames].map((name) => join(user.home, name)),
  ].flatMap((path) => placesOnWay(tracePath(path) ?? { real: path, links: [] }));
  if (copy && request.options.home) assertHomeOutside(await realLocation(resolve(request.options.home)), copy);
  const access = request.options.workspace ?? 'write';
  const asked = resolveSharedPaths(request.cwd, request.options, { homes, statePaths });
  const project = asked.workspace;
  const shared = copy ? shareFromCopy(asked, copy, access) : asked;
  const { workspace } = shared;
  const home = shared.home ?? user.home;
  const closed = [...homes, '/tmp', realOf(tmpdir()), ...(copy ? [copy.shown.folder] : [])];
  const written = shared.mounts.filter(({ kind }) => kind === 'write').map(({ path }) => path);
  const untrusted = [...new Set([workspace, project, ...written])];
  const overlays = copy?.shown.overlays.length ? await holdOverlays(copy.shown, untrusted) : undefined;
  if (overlays) addCleanup(overlays.release);

  const mounts = new Mounts();
  mountSystem(mounts);
  const privateHome = shared.home
    ? undefined
    : await mountPrivateHome(mounts, user, { name: agent.name, workspace: project, folders, warn, addCleanup });
  for (const mount of shared.mounts) mounts.add(mount);
  await mountPrograms(new ProgramMounts(mounts, { closed, untrusted }), request);
  // A program's package may hold any of these, and so show the user's state or other sessions' sockets.
  for (const path of [user.sandboxes, user.locate({ path: '.local/state/acp-host/workspaces' }), tmpdir()].map(
    realOf,
  )) {
    if (mounts.accessTo(path) === 'read' && mounts.above(path)?.path !== path && look(path))
      mounts.add({ kind: 'empty', path });
  }

  const ownFiles = new Map<string, string>();
  function addFile(name: string, content: string): string {
    ownFiles.set(name, content);
    return join(ownFolder, name);
  }
  const usesSettings = !shared.home;
  const hidden = new HiddenPaths(request.options.hide ?? [], project, warn, copy);
  const git = new GitView(mounts, {
    workspace,
    copy,
    access,
    user,
    home,
    usesSettings,
    ignoreRules: hidden.ignoreRules(closed),
    env,
    closed,
    untrusted,
    addFile,
    warn,
    addCleanup,
  });
  await git.showRepository();
  const pnpmEnv = await placePnpmStore(mounts, { workspace: project, user, home, env, addFile });
  const roots = shared.mounts
    .filter(({ kind, path }) => (kind === 'read' || kind === 'write') && path !== shared.home)
    .map(({ path }) => path);
  const scope = { roots, outerGit: git.outerGit, settingsNames, copy };
  const protection = new Protection(mounts, scope, warn);
  const writable = { ...scope, roots: roots.filter((root) => mounts.accessTo(root) === 'write') };
  if (writable.roots.length > 0) addCleanup(await recordUncheckedSession(user, writable, protection.sinceMs, warn));
  await Promise.all([protection.apply(), checkUncheckedSessions(user, workspace, warn)]);
  hidden.cover(mounts, [...asked.mounts, ...shared.mounts]);

  await git.finish();
  coverSessionSockets(mounts);

  const identity = identityInside(env);
  if (look('/etc/passwd')?.isFile())
    mounts.add({ kind: 'read', path: '/etc/passwd', source: addFile('passwd', passwdFile(identity, home)) });
  mounts.add({ kind: 'read', path: RELAY_FOLDER, source: ownFolder });

  const names = { USER: identity.name, LOGNAME: identity.name };
  const innerEnv = {
    // Otherwise a plain `npm test` looks for a newer npm, and the user is warned of a refused connection.
    npm_config_update_notifier: 'false',
    ...withoutFolderVariables(env, folders),
    ...privateHome?.env,
    ...git.env,
    ...pnpmEnv,
    ...names,
    HOME: home,
    TMPDIR: '/tmp',
  };
  const toMount = await prepareMountPoints(copy ? moveToProject(mounts, copy, overlays?.inodes) : mounts, copy);
  return {
    project,
    enter: overlays?.enter ?? [],
    mounts,
    toMount,
    untrusted,
    git,
    protection,
    hidden,
    home: privateHome,
    identity,
    ownFiles,
    env: innerEnv,
  };
}

async function mountPrograms(shown: ProgramMounts, request: FileRequest): Promise<void> {
  const { env, programs, generatedFolder, agent } = request;
  const { programs: names = [], pathVariables = [] } = agent.sandbox ?? {};
  shown.addSearchPath(env.PATH ?? '');
  for (const { executable, args } of programs) shown.addProgram(executable, args);
  for (const name of names) shown.addProgram((await findProgram(name, env.PATH ?? '')) ?? name);
  for (const name of [...CERTIFICATE_VARIABLES, ...pathVariables]) shown.addPath(env[name] ?? '');
  shown.addPath(generatedFolder ?? '');
}

/** Returns the mounts that bubblewrap has to make. Links in a folder of the host's already exist, and are left out. */
async function prepareMountPoints(mounts: Mounts, copy: CopyView | undefined): Promise<Mount[]> {
  const needed: Mount[] = [];
  for (const mount of mounts.list()) {
    const parent = mounts.above(dirname(mount.path));
    const isOnHost = parent?.kind === 'read' || parent?.kind === 'write';
    // What is in the way in a private copy is the agent's work, and must stay.
    if (parent?.kind === 'write' && parent.source && !(copy && isWithin(copy.shown.folder, parent.source)))
      await clearWayFor(mount, join(parent.source, relative(parent.path, mount.path)), parent.source);
    if (mount.kind !== 'link' || !isOnHost) needed.push(mount);
  }
  return needed;
}
