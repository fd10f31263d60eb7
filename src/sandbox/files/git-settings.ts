import { execFile } from 'node:child_process';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { quote } from '../../support/text.js';
import { RELAY_FOLDER } from '../relay-messages.js';
import { findTrustedProgram, passesThrough } from '../trusted-programs.js';
import { readSmallFile } from './git.js';
import type { GitRequest } from './git-request.js';
import { tracePath } from './trace-path.js';

const GIT_TIMEOUT_MS = 5000;
const MAX_INCLUDE_DEPTH = 10;
const MAX_CONFIG_FILES = 100;
const IDENTITY = /^(user|author|committer)\.(name|email|useconfigonly)$/;
const RULE_FILES = /^core\.(excludesfile|attributesfile)$/;
const INCLUDE = /^(include|includeif\..+)\.path$/;
/** Sections on how local commands behave. Servers, sign-ins and other programs' tokens are in the others. */
const HABIT =
  /^(add|alias|am|apply|branch|checkout|clean|commit|core|diff|feature|fetch|gc|index|init|log|merge|pack|pull|push|rebase|rerere|stash|status|submodule|tag|worktree)\.[^.]+$|^filter\.lfs\./;
/** These need keys or programs that the sandbox lacks, or would hurry the pruning of a hidden worktree. */
const LEFT_OUT = /sign|pager|editor|askpass|command|proxy|fsmonitor|hookspath|external|template|worktreepruneexpire/;
/** No path, address or shell command. */
const PLAIN_VALUE = /^[\w .,%+-]*$/;

type Setting = readonly [key: string, value: string];

/**
 * The user's identity, ignore rules and habits, as a git config file. The rest of their config can hold tokens.
 * Conditional includes are kept as such, so that git decides them inside, for each repository and branch.
 */
export async function copyGitSettings(request: GitRequest): Promise<string> {
  const { user, env, untrusted, ignoreRules, addFile, warn } = request;
  let configsLeft = MAX_CONFIG_FILES;
  let copies = 0;

  function addCopy(content: string): string {
    const name = `git-${copies++}`;
    addFile(name, content);
    return join(RELAY_FOLDER, name);
  }

  /** A file that an agent may have written is left for git to read inside, so that it cannot bring others in. */
  function locate(path: string): { real: string; isTrusted: boolean } | undefined {
    const trace = tracePath(path);
    if (!trace?.stats.isFile()) return undefined;
    return { real: trace.real, isTrusted: !passesThrough(trace, untrusted) };
  }

  async function copyRules(key: string, path: string): Promise<string> {
    const file = locate(path);
    if (file && !file.isTrusted) return format([key, file.real]);
    const rules = file ? await readSmallFile(file.real) : '';
    return format([key, addCopy(key === 'core.excludesfile' ? rules + ignoreRules : rules)]);
  }

  async function copyConfig(path: string, depth: number): Promise<string> {
    const file = locate(path);
    if (!file || depth > MAX_INCLUDE_DEPTH || configsLeft-- <= 0) return '';
    if (!file.isTrusted) return format(['include.path', file.real]);
    const settings = await listSettings(file.real, untrusted).catch(() => {
      warn('sandbox_git_differs', `Git could not read ${quote(path)}, so its settings do not apply. Correct the file.`);
      return [];
    });
    return (await Promise.all(settings.map((setting) => copySetting(setting, dirname(path), depth)))).join('');
  }

  async function copySetting([key, value]: Setting, folder: string, depth: number): Promise<string> {
    const path = value.replace(/^~(?=\/)/, () => user.home);
    if (RULE_FILES.test(key)) return path.startsWith('/') ? copyRules(key, path) : format([key, value]);
    if (INCLUDE.test(key)) {
      const included = await copyConfig(resolve(folder, path), depth + 1);
      const anchored = key.replace(/^(includeif\.gitdir(?:\/i)?:)\.\//, (_, start) => `${start}${folder}/`);
      return included && format([anchored, addCopy(included)]);
    }
    const isHabit = HABIT.test(key) && !LEFT_OUT.test(key) && PLAIN_VALUE.test(value);
    return isHabit || IDENTITY.test(key) ? format([key, value]) : '';
  }

  const inConfigFolder = (name: string): string => user.locate({ path: `.config/git/${name}` });
  const defaults = {
    'core.excludesfile': inConfigFolder('ignore'),
    'core.attributesfile': inConfigFolder('attributes'),
  };
  const configs = env.GIT_CONFIG_GLOBAL
    ? [resolve(env.GIT_CONFIG_GLOBAL)]
    : [inConfigFolder('config'), join(user.home, '.gitconfig')];
  const parts = await Promise.all([
    ...Object.entries(defaults).map(([key, path]) => (locate(path) || ignoreRules ? copyRules(key, path) : '')),
    ...configs.map((path) => copyConfig(path, 0)),
  ]);
  return parts.join('');
}

/** Git reads this one file, away from any repository. */
async function listSettings(file: string, untrusted: readonly string[]): Promise<Setting[]> {
  const git = await findTrustedProgram('git', untrusted);
  if (!git) return [];
  const args = ['config', '--file', file, '--no-includes', '--null', '--list'];
  const options = { cwd: '/', env: { GIT_DIR: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' }, timeout: GIT_TIMEOUT_MS };
  const { stdout } = await promisify(execFile)(git, args, options);
  return [...stdout.matchAll(/([^\n\0]+)(?:\n([^\0]*))?\0/g)].map(([, key = '', value = 'true']) => [key, value]);
}

function format([key, value]: Setting): string {
  const [, section, subsection, name] = /^([^.]+)(?:\.(.*))?\.([^.]+)$/.exec(key) ?? [];
  return `[${section}${subsection ? ` ${inQuotes(subsection)}` : ''}]\n\t${name} = ${inQuotes(value)}\n`;
}

function inQuotes(text: string): string {
  return `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
}
