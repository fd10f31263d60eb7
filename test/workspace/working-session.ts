import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { sh } from '../changes/tracked.js';
import { open } from '../session/helpers.js';

/** A session that tracks every turn, with a function that runs a turn in which the agent does `work`. */
export async function workingIn(cwd: string, options = {}) {
  let work: (turn) => unknown;
  const play = async (turn) => {
    await turn.say('Working');
    await work(turn);
  };
  const { session, sent } = await open({ turns: [play] }, { cwd, permissions: 'all', trackChanges: true, ...options });
  const start = (next: string | ((turn) => unknown), { text = 'Go', ...rest }: Record<string, unknown> = {}) => {
    work = typeof next === 'string' ? () => sh(cwd, next) : next;
    return session.prompt(String(text), rest);
  };
  const lastPrompt = (): string =>
    sent
      .findLast(({ method }) => method === 'session/prompt')
      .params.prompt.map(({ text }) => text)
      .join('');
  const run = (...args: Parameters<typeof start>) => start(...args).result;
  return { session, workspace: session.workspace, start, run, lastPrompt };
}

/** A path whose text has one character for each byte. */
export const bytesOf = (path: string): Buffer => Buffer.from(path, 'latin1');

/** Every file and link below a folder, `.git` included, with all its permission bits and bytes. */
export function treeOf(root: string, prefix = ''): Record<string, string> {
  const entries = readdirSync(bytesOf(`${root}/${prefix}`), 'latin1').flatMap((name) => {
    const path = bytesOf(`${root}/${prefix}${name}`);
    const stats = lstatSync(path);
    if (stats.isDirectory()) return Object.entries(treeOf(root, `${prefix}${name}/`));
    const state = stats.isFile()
      ? `${(stats.mode & 0o7777).toString(8)} ${readFileSync(path, 'latin1')}`
      : `link ${readlinkSync(path, 'latin1')}`;
    return [[prefix + name, state]];
  });
  return Object.fromEntries(entries);
}
