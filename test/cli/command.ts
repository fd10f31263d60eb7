import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { stripVTControlCharacters } from 'node:util';
import { scriptedAgentCommand } from 'acp-host/testing';
import { join } from 'shlex';
import { expect, onTestFinished } from 'vitest';
import { temporaryFolder } from '../testing/temporary-folder.js';

export const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

/** The flags that choose a scripted agent, or a child from `agentFrom`. */
export function agentFlags(script) {
  const { command, args } = 'command' in script ? script : scriptedAgentCommand(script);
  return ['--command', join([command, ...args])];
}

/** A user's machine: a home and a project of its own. */
export function machine(variables = {}) {
  const [home, cwd] = [temporaryFolder(), temporaryFolder()];
  const env = { PATH: process.env.PATH, HOME: home, TERM: 'xterm', SHELL: '/bin/sh', ...variables };

  function launch(command: string, args: string[]) {
    const child = spawn(command, args, { cwd, env });
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr']) {
      child[name].setEncoding('utf8').on('data', (text) => {
        output[name] += text;
      });
    }
    const ended = once(child, 'close').then(([status]) => ({ status, ...output }));
    onTestFinished(async () => {
      child.kill('SIGKILL');
      await ended;
    });
    return { child, output, ended };
  }

  const start = (...args: string[]) => launch(process.execPath, [MAIN, ...args]);

  async function run(args: string[], input: string | Buffer = '') {
    const { child, ended } = start(...args);
    child.stdin.on('error', () => {}).end(input);
    const result = await ended;
    return { ...result, lines: () => jsonLines(result.stdout) };
  }

  /** `script` gives the command a real pseudo-terminal. */
  function shellInTerminal(command: string) {
    const line = `stty cols 200 rows 50; ${command}`;
    const { child, output, ended } = launch(
      'script',
      process.platform === 'darwin' ? ['-q', '/dev/null', 'sh', '-c', line] : ['-qefc', line, '/dev/null'],
    );
    child.stdin.on('error', () => {});
    const text = () => stripVTControlCharacters(output.stdout).replaceAll('\r', '');
    let read = 0;
    return {
      text,
      press: (keys: string) => void child.stdin.write(keys),
      close: () => void child.kill('SIGKILL'),
      raw: () => output.stdout,
      status: ended.then(({ status }) => status),
      /** Waits for words that come after the last ones waited for, then presses the keys. */
      async after(words: string, keys = '') {
        await expect.poll(() => text().slice(read), { interval: 10 }).toContain(words);
        read = text().indexOf(words, read) + words.length;
        child.stdin.write(keys);
      },
    };
  }

  const inTerminal = (...args: string[]) => shellInTerminal(`exec ${commandLine(...args)}`);

  return { home, cwd, launch, start, run, inTerminal, shellInTerminal };
}

export const commandLine = (...args: string[]) => join([process.execPath, MAIN, ...args]);

export function jsonLines(text: string) {
  return text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}

export const KEYS = { enter: '\r', up: '\x1b[A', down: '\x1b[B', ctrlC: '\x03', ctrlD: '\x04' };
