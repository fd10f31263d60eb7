import { homedir } from 'node:os';
import { findRepository, type Repository } from '../../sandbox/files/git.js';
import { findTrustedProgram } from '../../sandbox/trusted-programs.js';
import { ignore } from '../../support/cleanup.js';
import { invalidOptions, messageOf } from '../../support/errors.js';
import { quote } from '../../support/text.js';
import { toText } from '../changes/disk.js';
import { PrivateGit } from '../changes/private-git.js';
import { WorkspaceError } from '../errors.js';
import type { CommitResult } from './options.js';

const USER_VARIABLES = /^(XDG_CONFIG_HOME|EMAIL|TZ|GIT_(CONFIG|AUTHOR|COMMITTER)_\w+)$/;
/** Moving a ref runs a hook, and a missing object starts a fetch. */
const NO_PROGRAMS = ['core.hooksPath=/dev/null', 'core.fsmonitor=false', 'protocol.allow=never'];

/** The user's repository. Git runs in it only to read settings and refs, and to add one ref. */
export class UserRepository {
  static async open(project: string, writableRoots: readonly string[], ownFolder: string): Promise<UserRepository> {
    const place = await findRepository(project);
    if (!place) throw commitRefused(`${quote(project, 1000)} is in no git repository. Apply the changes instead.`);
    const program = await findTrustedProgram('git', writableRoots);
    if (!program) throw commitRefused('A commit needs git on PATH, outside the folders that the agent can write.');
    return new UserRepository(place, program, new PrivateGit(program, ownFolder));
  }

  readonly place: Repository;
  readonly program: string;
  readonly #git: PrivateGit;

  private constructor(place: Repository, program: string, git: PrivateGit) {
    this.place = place;
    this.program = program;
    this.#git = git;
  }

  async head(): Promise<string> {
    const id = await this.#run('rev-parse', '--verify', 'HEAD').catch(ignore);
    if (!id) throw commitRefused('The repository has no commit to start a branch from. Apply the changes instead.');
    return id;
  }

  async config(): Promise<Map<string, string>> {
    const settings = (await this.#run('config', '--list', '-z')).split('\0');
    return new Map(settings.map((line) => line.split('\n')).map(([key = '', value = 'true']) => [key, value]));
  }

  /** The variables that make a commit the user's. */
  async identity(): Promise<Record<string, string>> {
    const variables: Record<string, string> = {};
    for (const role of ['GIT_AUTHOR', 'GIT_COMMITTER']) {
      const found = /^(.*) <(.*)> (.+)$/.exec(await this.#run('var', `${role}_IDENT`).catch(() => ''));
      if (!found) throw commitRefused('Git does not know who you are. Set user.name and user.email with `git config`.');
      const [, name, email, date] = found;
      Object.assign(variables, { [`${role}_NAME`]: name, [`${role}_EMAIL`]: email, [`${role}_DATE`]: `@${date}` });
    }
    return variables;
  }

  async warnings(): Promise<CommitResult['warnings']> {
    if ((await this.#run('config', '--type=bool', 'commit.gpgsign').catch(ignore)) !== 'true') return [];
    const message =
      'The commit is not signed, although commit.gpgsign is set. On its branch, run `git commit --amend --no-edit` to sign it.';
    return [{ code: 'commit_unsigned', message }];
  }

  async assertNewBranch(branch: string): Promise<void> {
    const ref = `refs/heads/${branch}`;
    if (/^(-|HEAD$|@$)/.test(branch) || (await this.#run('check-ref-format', ref).catch(ignore)) === undefined)
      throw invalidOptions(`Invalid commit options: git does not take ${quote(branch)} as the name of a branch.`);
    // Git stores `a/b` in a folder `a`, so it cannot have both branches.
    const related = await this.#run(
      'for-each-ref',
      '--format=%(refname:strip=2)',
      `refs/heads/${branch.split('/')[0]}`,
    );
    const rival = related
      .split('\n')
      .find((name) => `${name}/`.startsWith(`${branch}/`) || branch.startsWith(`${name}/`));
    if (rival === undefined) return;
    const clash = rival === branch ? '' : `, so git cannot make ${quote(branch)}`;
    throw new WorkspaceError(
      'workspace_branch_exists',
      `The branch ${quote(rival)} exists${clash}. Choose another name.`,
    );
  }

  async addBranch(branch: string, commit: string): Promise<void> {
    try {
      // The empty old value makes git refuse a branch that exists.
      await this.#run('update-ref', '--no-deref', '-m', 'acp-host: commit', `refs/heads/${branch}`, commit, '');
    } catch (error) {
      await this.assertNewBranch(branch);
      throw commitRefused(`The branch ${quote(branch)} could not be made: ${messageOf(error)}`);
    }
  }

  async #run(...args: string[]): Promise<string> {
    const variables = Object.entries(process.env).filter(([name]) => USER_VARIABLES.test(name));
    const env = { GIT_CONFIG_NOSYSTEM: undefined, ...Object.fromEntries(variables), HOME: homedir() };
    const settings = NO_PROGRAMS.flatMap((setting) => ['-c', setting]);
    const call = { env: { ...env, GIT_DIR: this.place.own, GIT_ALLOW_PROTOCOL: '' } };
    return toText(await this.#git.run([...settings, ...args], call)).trim();
  }
}

/** Rejects as `commit()` would, if no work at all could go to this branch. */
export async function assertCanCommit(
  project: string,
  branch: string,
  writableRoots: readonly string[],
): Promise<void> {
  const roots = [...writableRoots, (await findRepository(project))?.top ?? project];
  // The commit itself knows better which folders the agent could write, and may yet find a git to trust.
  if (!(await findTrustedProgram('git', roots))) return;
  // Git is told which repository to read, so the folder that it runs in does not matter.
  const repository = await UserRepository.open(project, roots, '/');
  await repository.assertNewBranch(branch);
  await repository.identity();
  await repository.head();
}

function commitRefused(message: string): WorkspaceError {
  return new WorkspaceError('workspace_commit_refused', message);
}
