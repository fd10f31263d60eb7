import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scriptedAgentCommand } from 'acp-host/testing';
import { expect, onTestFinished } from 'vitest';
import { catalog, entry, localArchive } from '../registry/catalogs.js';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { MAIN } from './command.js';

/** Starts the command in its arguments, but only with the variable that its entry sets. */
export const LAUNCHER = '#!/bin/sh\n[ "$FROM_CATALOG" = yes ] && exec "$@"\n';

export function scripted(script, fields = {}) {
  const { command, args } = scriptedAgentCommand(script);
  return entry(localArchive('agent', LAUNCHER, { args: [command, ...args], env: { FROM_CATALOG: 'yes' } }), fields);
}

/** A user with a HOME and a catalog of their own, and nothing on PATH. */
export function newUser(...agents) {
  const [home, bin] = [temporaryFolder(), temporaryFolder()];
  const registry = join(home, 'registry.json');
  const publish = (...entries) => writeFileSync(registry, catalog(...entries));
  publish(...agents);
  const env: Record<string, string> = { HOME: home, PATH: bin };

  function launch(program, args) {
    const child = spawn(program, args, { cwd: home, env });
    onTestFinished(() => void child.kill('SIGKILL'));
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr'])
      child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
    const lines = () =>
      output.stdout
        .split('\n')
        .filter(Boolean)
        .map((line) => JSON.parse(line));
    const ended = once(child, 'close').then(([exitCode]) => ({ exitCode, ...output, lines }));
    async function printed(text) {
      while (!output.stdout.includes(text)) await once(child.stdout, 'data');
    }
    return { child, ended, printed };
  }
  const start = (...args) => launch(process.execPath, [MAIN, ...args]);
  const run = (...args) => start(...args).ended;
  const install = (...args) => run('agents', 'install', '--registry', registry, ...args);
  return { home, bin, env, registry, publish, launch, start, run, install };
}

export const failure = (exitCode, words) => ({ exitCode, stderr: expect.stringContaining(words) });
