import { dirname, join } from 'node:path';
import { ignore } from '../../support/cleanup.js';
import { writePinned } from '../../support/pinned-folder.js';
import { quote } from '../../support/text.js';
import { findWorkTree, type GitFolder, readGitFile, readSmallFile, realFrom, valuesOf } from './git.js';
import { findGitFolder, findLenders, type Link } from './git-links.js';
import { watchStoppedCommands } from './git-notices.js';
import type { GitRequest } from './git-request.js';
import { copyGitSettings } from './git-settings.js';
import { HiddenWorktrees } from './git-worktrees.js';
import { isWithin, type Mounts } from './mounts.js';
import { look } from './trace-path.js';

/** What git reads in the folders between the top of a checkout and a sub-folder. */
const FILES_ABOVE = ['.git', '.gitignore', '.gitattributes'];

/** Makes git work inside as it does outside, and keeps it from harming what it cannot see. */
export class GitView {
  /** The workspace's git folder, if it lies outside. */
  outerGit: GitFolder | undefined;
  /** Variables to set for the agent. */
  readonly env: Record<string, string> = {};
  readonly #mounts: Mounts;
  readonly #request: GitRequest;
  readonly #settings: Promise<string> | undefined;
  readonly #checks: (() => Promise<void>)[] = [];

  constructor(mounts: Mounts, request: GitRequest) {
    this.#mounts = mounts;
    this.#request = request;
    // This starts git, which runs while the shared folders are searched.
    this.#settings = request.usesSettings ? copyGitSettings(request) : undefined;
    this.#settings?.catch(ignore);
  }

  /** Shows the workspace's repository, wherever its parts are. */
  async showRepository(): Promise<void> {
    const { workspace, access, closed, user, copy } = this.#request;
    const workTree = findWorkTree(workspace, closed);
    const main = workTree && (await findGitFolder(workTree));
    // In a sub-folder, a commit would delete all the files that the agent cannot see.
    if (!workTree || !main || !this.#show(main, workTree === workspace ? access : 'read')) return;
    if (!isWithin(workspace, main.path)) this.outerGit = { path: main.path, workTree };
    if (workTree !== workspace) this.#showFoldersAbove(workTree);
    // Earlier sandboxes are known by the project's path.
    const checkout = { path: main.path, workTree: copy?.toNamed(workTree) ?? workTree };
    for (const lender of await findLenders(checkout, user)) this.#show(lender, 'read');
  }

  /** Call it once settings are protected, since that makes each writable git folder a mount. */
  async finish(): Promise<void> {
    const repositories = this.#mounts
      .list()
      .filter(({ path }) => this.#mounts.accessTo(path) === 'write' && look(join(path, 'HEAD')))
      .map(({ path }) => path)
      .filter((path) => look(join(path, 'objects')));
    const worktrees = new HiddenWorktrees(this.#mounts, repositories, this.#request);
    this.#checks.push(() => worktrees.afterTurn());
    await Promise.all([
      worktrees.protect(),
      ...repositories.map((path, index) => this.#letSubmoduleUpdate(path, `submodule-${index}`)),
      ...repositories.map(async (path) =>
        this.#checks.push(await watchStoppedCommands(this.#mounts, path, this.#request)),
      ),
    ]);
    await this.#showSettings(await this.#settings);
  }

  /** Warns of work that is not where the user would look for it. It never rejects. */
  async afterTurn(): Promise<void> {
    await Promise.allSettled(this.#checks.map((check) => check()));
  }

  /** Returns whether the agent can see the folder. */
  #show({ path, isTrusted }: Link, kind: 'read' | 'write'): boolean {
    const { workspace, closed, warn } = this.#request;
    const access = this.#mounts.accessTo(path);
    if (isWithin(workspace, path)) return true;
    if (isTrusted && !closed.some((folder) => isWithin(path, folder))) {
      if (access !== 'write' && access !== kind) this.#mounts.add({ kind, path });
      return true;
    }
    if (!access) {
      warn(
        'sandbox_git_differs',
        `The workspace's repository refers to ${quote(path, 1000)}, which stays hidden, since an agent may have made that link. ` +
          `If git needs it, add it to sandbox.${kind} (--allow-${kind}).`,
      );
    }
    return access !== undefined;
  }

  #showFoldersAbove(workTree: string): void {
    // The workspace is a mount, and git would stop its search there.
    this.env.GIT_DISCOVERY_ACROSS_FILESYSTEM = '1';
    const { workspace } = this.#request;
    for (const path of foldersUpTo(workTree, dirname(workspace)).flatMap((at) =>
      FILES_ABOVE.map((name) => join(at, name)),
    ))
      if (look(path)?.isFile() && !this.#mounts.accessTo(path)) this.#mounts.add({ kind: 'read', path });
  }

  /**
   * `git submodule update` rewrites a submodule's `core.worktree` if it is set, and fails since the config is read-only.
   * A submodule that is checked out works without that setting, so the agent sees a copy that lacks it.
   */
  async #letSubmoduleUpdate(gitFolder: string, copyName: string): Promise<void> {
    const path = join(gitFolder, 'config');
    if (!gitFolder.includes('/modules/') || this.#mounts.accessTo(path) !== 'read' || !look(path)?.isFile()) return;
    const config = await readSmallFile(path);
    const workTree = realFrom(gitFolder, valuesOf(config, 'worktree')[0]);
    if (!workTree || !this.#mounts.accessTo(workTree) || (await readGitFile(workTree)) !== gitFolder) return;
    const source = this.#request.addFile(copyName, config.replace(/^\tworktree = .*\n/m, ''));
    this.#mounts.add({ kind: 'read', path, source });
  }

  async #showSettings(settings: string | undefined): Promise<void> {
    const { home, env, addFile } = this.#request;
    // The first place is taken if the caller shares `~/.config`.
    const path = ['.config/git/config', '.gitconfig']
      .map((name) => join(home, name))
      .find((place) => this.#mounts.above(place)?.path === home);
    if (!settings || !path) return;
    this.#mounts.add({ kind: 'read', path, source: addFile('gitconfig', settings) });
    if (env.GIT_CONFIG_GLOBAL) this.env.GIT_CONFIG_GLOBAL = path;
    await this.#makeOwnConfig();
  }

  /** `git config --global` writes to `~/.gitconfig` if that exists, and would otherwise try the read-only copy. */
  async #makeOwnConfig(): Promise<void> {
    const home = this.#mounts.above(this.#request.home);
    const path = home?.kind === 'write' && home.source && join(home.source, '.gitconfig');
    if (path && !look(path)) await writePinned(path, '').catch(ignore);
  }
}

function foldersUpTo(top: string, folder: string): string[] {
  return folder === top ? [top] : [folder, ...foldersUpTo(top, dirname(folder))];
}
