import type { Warn } from '../../support/codes.js';
import { quote } from '../../support/text.js';
import { refusedPath } from '../errors.js';
import { findChangedSettings, warnOfChangedSettings } from './changed-settings.js';
import type { Mounts } from './mounts.js';
import { type Entry, type Survey, type SurveyScope, survey } from './survey.js';

/** Bubblewrap takes 9,000 arguments, and slows down with each mount. */
const MAX_PROTECTED = 1000;

/** Keeps settings and git's control files read-only, and finds those that appear later. */
export class Protection {
  /** Nothing that was last changed before this time is the agent's work. */
  readonly sinceMs = Date.now() + 1;
  readonly #mounts: Mounts;
  readonly #scope: SurveyScope;
  readonly #warn: Warn;
  /** The inode of each setting that is protected or has been reported. */
  readonly #known = new Map<string, bigint>();
  readonly #reportedInPackages = new Set<string>();

  constructor(mounts: Mounts, scope: SurveyScope, warn: Warn) {
    this.#mounts = mounts;
    this.#scope = scope;
    this.#warn = warn;
  }

  /** Adds its mounts. A path that does not exist gets none, since that would leave a placeholder behind. */
  async apply(): Promise<void> {
    const { settings, gitFolders, sockets } = await this.#survey();
    const writable = (entries: Map<string, Entry>): [string, Entry][] =>
      [...entries].filter(([path, { isLink }]) => !isLink && this.#mounts.accessTo(path) === 'write');
    for (const [path, { inode }] of settings) this.#known.set(path, inode);

    const toProtect = writable(settings).sort(([one], [other]) => one.length - other.length);
    if (toProtect.length + sockets.length > MAX_PROTECTED) {
      throw refusedPath(
        `The shared folders hold more than ${MAX_PROTECTED} settings files and sockets, which is too many to protect. ` +
          'Choose a smaller workspace, or make it read-only.',
      );
    }
    for (const [path, { inode }] of toProtect) {
      if (this.#mounts.above(path)?.path === path) {
        throw refusedPath(
          `${quote(path)} configures git, an editor or an agent, or such settings lead to it, so it cannot be writable. Share it for reading only.`,
        );
      }
      if (this.#mounts.accessTo(path) === 'write') this.#mounts.add({ kind: 'read', path, inode });
    }
    // A mount point cannot be renamed. Otherwise the folder could be moved aside, and another put in its place.
    for (const [path, { inode }] of writable(gitFolders)) this.#mounts.add({ kind: 'write', path, inode });
    for (const path of sockets) {
      if (this.#mounts.accessTo(path) && this.#mounts.above(path)?.path !== path)
        this.#mounts.add({ kind: 'hidden', path, socket: path });
    }
  }

  async reportNewSettings(): Promise<void> {
    const canWrite = (path: string): boolean => this.#mounts.accessTo(path) === 'write';
    if (!this.#mounts.list().some(({ path }) => canWrite(path))) return;
    const { settings, packageFolders } = await this.#survey();
    for (const [path, { inode }] of settings) {
      const isProtectedPath = this.#mounts.above(path)?.path === path;
      if (this.#known.get(path) === inode || !(canWrite(path) || isProtectedPath)) continue;
      const verb = this.#known.has(path) ? 'was replaced' : 'was created';
      this.#known.set(path, inode);
      this.#warn(
        'sandbox_settings_planted',
        `${quote(path, 1000)} ${verb} during the session. It can configure git, an editor or an agent, and so run a program. ` +
          'Check it before you run one of those outside the sandbox.',
      );
    }
    const changesInOverlays = this.#scope.copy?.shown.overlays.map(({ upper }) => upper) ?? [];
    await this.#reportInPackages([...packageFolders.filter(canWrite), ...changesInOverlays]);
  }

  /** Goes by names, so it also covers settings that have no mount: new ones, and those in a folder that was renamed. */
  isSettingsPath(path: string): boolean {
    const root = this.#scope.roots.findLast((folder) => path.startsWith(`${folder}/`)) ?? '';
    const names = path.slice(root.length).split('/');
    return names.some((name) => name === '.git' || this.#scope.settingsNames.has(name));
  }

  #survey(): Promise<Survey> {
    return survey(this.#scope, [...this.#known.keys()], this.#warn);
  }

  /** Packages come and go with each install, so their settings are not protected. Changes to them are reported. */
  async #reportInPackages(roots: readonly string[]): Promise<void> {
    const changed = await findChangedSettings({ ...this.#scope, roots, outerGit: undefined }, this.sinceMs, this.#warn);
    const unreported = changed.filter((path) => !this.#reportedInPackages.has(path));
    for (const path of unreported) this.#reportedInPackages.add(path);
    warnOfChangedSettings(unreported, 'during the session', this.#warn);
  }
}
