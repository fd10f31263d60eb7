import { mkdir, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { unescape as unescapeUrl } from 'node:querystring';
import { ALTERNATES, findWorkTree, readSmallFile } from '../../sandbox/files/git.js';
import { isWithin } from '../../sandbox/files/mounts.js';
import { realOf, tracePath } from '../../sandbox/files/trace-path.js';
import type { RunGit } from './run-git.js';
import type { Pair, Survey } from './survey.js';

/** Makes the copied git folders speak of the copy alone, so that no git command there reaches the original. */
export async function detachGit(survey: Survey, git: RunGit): Promise<void> {
  for (const { checkout, own, common } of survey.pointers) {
    await writeFile(join(checkout, '.git'), `gitdir: ${relative(checkout, own)}\n`);
    if (own === common) continue;
    // Either may have been copied as a link, through which nothing must be written.
    for (const name of ['commondir', 'gitdir']) await rm(join(own, name), { force: true });
    await writeFile(join(own, 'commondir'), `${relative(own, common)}\n`);
    await writeFile(join(own, 'gitdir'), `${join(checkout, '.git')}\n`);
    await correctConfig(own, 'config.worktree', survey, git);
  }
  for (const folder of survey.gitFolders) {
    for (const name of ['config', 'config.worktree']) await correctConfig(folder.to, name, survey, git);
    await correctAlternates(folder, survey);
  }
  await hideOuterRepository(survey.root.to);
}

async function correctConfig(to: string, name: string, survey: Survey, git: RunGit): Promise<void> {
  const file = join(to, name);
  if (!isInCopy(file, survey)) return;
  const config = (...args: string[]): Promise<string[]> => git('/', ['config', '--file', file, ...args]);
  const checkout =
    survey.pointers.find(({ own }) => own === to)?.checkout ?? (basename(to) === '.git' ? dirname(to) : to);
  const originalCheckout = join(survey.root.from, relative(survey.root.to, checkout));
  // A path from the checkout holds both on the host and in the sandbox.
  const fromCheckout = (place: string): string => relative(checkout, place) || '.';
  for (const setting of await config('--includes', '--list', '-z')) {
    const [key = '', value = ''] = setting.split('\n');
    if (key === 'core.worktree') await config('--replace-all', key, relative(to, checkout) || '.');
    else if (key === 'core.bare' && value !== 'false' && survey.adopted.includes(to))
      await config('--replace-all', key, 'false');
    else if (key === 'core.hookspath' && isAbsolute(value)) {
      const place = survey.placeOf(realOf(value));
      if (place) await config('--replace-all', key, fromCheckout(place));
    } else if (/^remote\..+\.(push)?url$/.test(key)) {
      const path = localPathOf(value, originalCheckout);
      if (!path) continue;
      const place = [path, join(path, '.git'), `${path}.git`].map((one) => survey.placeOf(realOf(one))).find(Boolean);
      const url = place ? fromCheckout(place) : path;
      if (url !== value && (place || !value.startsWith('file:'))) await config('--add', `url.${url}.insteadOf`, value);
    }
  }
}

function localPathOf(url: string, checkout: string): string | undefined {
  if (url.startsWith('file://')) return unescapeUrl(url.replace(/^file:\/\/[^/]*/, ''));
  return url === '' || /^[^/]*:/.test(url) ? undefined : resolve(checkout, url.replace(/^~(?=\/)/, homedir()));
}

/** A path from the original's git folder would lead nowhere from the copy's. */
async function correctAlternates({ from, to }: Pair, survey: Survey): Promise<void> {
  if (!isInCopy(join(to, ALTERNATES), survey)) return;
  const lines = (await readSmallFile(join(to, ALTERNATES))).split('\n').filter((line) => /^[^#]/.test(line));
  if (lines.length === 0) return;
  const corrected = lines.map((line) => {
    const path = line.startsWith('"') ? line : realOf(resolve(from, 'objects', line));
    const place = survey.placeOf(path);
    return place ? relative(join(to, 'objects'), place) : path;
  });
  await writeFile(join(to, ALTERNATES), `${corrected.join('\n')}\n`);
}

/** A link can lead to any file of the user's, which must be neither read nor corrected. */
function isInCopy(file: string, { root }: Survey): boolean {
  const real = tracePath(file)?.real;
  return real !== undefined && isWithin(root.to, real);
}

/** With no repository of its own, git in the copy would find one around it, such as one for the files in HOME. */
async function hideOuterRepository(top: string): Promise<void> {
  if ((findWorkTree(top, []) ?? top) === top) return;
  const empty = join(dirname(top), '.git');
  for (const name of ['objects', 'refs']) await mkdir(join(empty, name), { recursive: true });
  await writeFile(join(empty, 'HEAD'), 'ref: refs/heads/main\n');
}
