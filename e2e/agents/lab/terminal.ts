import { execFile } from 'node:child_process';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { expect, vi } from 'vitest';
import type { Lab } from './index.js';

const MAIN = resolve(import.meta.dirname, '../../../dist/cli/main.js');

/** Runs the command in a terminal of tmux, whose server is this lab's own. */
export async function openTerminal(lab: Lab, ...args: string[]) {
  const server = ['-u', '-f', '/dev/null', '-S', join(lab.root, 'tmux')];
  const tmux = async (...words: string[]) =>
    (await promisify(execFile)('tmux', [...server, ...words], { cwd: lab.cwd, env: lab.env })).stdout;
  const shell = ['sh', '-c', '"$@"; echo "Exit code $?"; read line', 'sh'];
  await tmux('new-session', '-d', '-x', '160', '-y', '30', ...shell, process.execPath, MAIN, ...args);
  /** What a person sees, with what has scrolled away. */
  const look = async () => (await tmux('capture-pane', '-p', '-S', '-')).trimEnd();
  return {
    look,
    see: (expected: RegExp) =>
      vi.waitFor(async () => expect(await look()).toMatch(expected), { interval: 100, timeout: 90_000 }),
    type: (text: string) => tmux('send-keys', '-l', text),
    press: (...keys: string[]) => tmux('send-keys', ...keys),
    resize: (columns: number) => tmux('resize-window', '-x', String(columns)),
    [Symbol.asyncDispose]: async () => void (await tmux('kill-server')),
  };
}
