import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { findOwner } from '../../src/cli/session-files.js';
import { identityOf } from '../../src/process/file-lock.js';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { agentFlags, machine } from './command.js';

/** A user with a session named `job`, whose agent does what each prompt says. */
export function backgroundUser(variables = {}) {
  const user = machine(variables);
  const notes = temporaryFolder();
  const agent = { command: process.execPath, args: [join(import.meta.dirname, 'fixtures/obedient-agent.mjs'), notes] };
  const job = [...agentFlags(agent), '--session', 'job'];
  const state = process.platform === 'darwin' ? 'Library/Application Support' : '.local/state';
  const folder = join(user.home, state, 'acp-host/sessions');
  const noted = (name: string) =>
    existsSync(join(notes, name)) ? readFileSync(join(notes, name), 'utf8').trim().split('\n') : [];
  const file = (ending: string) =>
    join(folder, (existsSync(folder) && readdirSync(folder).find((name) => name.endsWith(ending))) || 'none');
  const owner = () => findOwner(file('.json'));
  onTestFinished(async () => {
    const left = owner();
    if (!left) return;
    process.kill(left.pid, 'SIGTERM');
    await expect.poll(() => identityOf(left.pid)).toBeUndefined();
  });
  return {
    ...user,
    job,
    folder,
    file,
    owner,
    prompts: () => noted('prompts'),
    agents: () => noted('pids').map(Number),
    release: (name: string) => writeFileSync(join(notes, name), ''),
    send: (...args: string[]) => user.run(['run', ...job, ...args]),
    sessions: (verb: string, ...flags: string[]) => user.run(['sessions', verb, 'job', ...flags]),
    state: async () => (await user.run(['sessions', 'list', '--format', 'json'])).lines()[0].state,
    journal: () => (existsSync(file('.journal')) ? readFileSync(file('.journal'), 'utf8') : ''),
  };
}
