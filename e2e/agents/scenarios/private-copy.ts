import { lstatSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { type AgentName, type Lab, recipes, type Step, startLab, writeFiles } from '../lab/index.js';
import { isShortRun } from '../lab/short-run.js';
import { DONE, lastRequest, open, play, scenario } from './harness.js';

const IN_SHORT_RUN: AgentName[] = ['claude', 'codex'];
const sumWith = (operator: string) => `module.exports = (a, b) => a ${operator} b;\n`;

export function privateCopyScenario(agent: AgentName) {
  if (isShortRun && !IN_SHORT_RUN.includes(agent)) return;
  scenario(agent, 'Private copy: a checked fix, in the sandbox and outside', async () => {
    for (const isSandboxed of [true, false]) await fixInCopy(agent, isSandboxed);
  });
}

async function fixInCopy(agent: AgentName, isSandboxed: boolean) {
  await using lab = await startLab(agent);
  makeDirtyProject(lab);
  const before = bytesOf(lab.cwd);
  // A model that a settings file names must be listed.
  const hosts = Object.values(lab.env).join().includes(lab.modelUrl) ? [] : [new URL(lab.modelUrl).host];
  const options = { permissions: 'all', isolate: true, sandbox: isSandboxed && { hosts } } as const;

  await using first = await open(lab, options);
  const file = join(isSandboxed ? lab.cwd : first.workspace.path, 'sum.js');
  const steps = [...rewrite(agent, file, '-', '*'), DONE, ...rewrite(agent, file, '*', '+'), DONE];
  const turn = await play(lab, first, steps, { text: 'Fix the test. The password is marmalade.', verify: 'npm test' });
  expect({ isSandboxed, ...turn }).toMatchObject({ isSandboxed, outcome: 'completed', verification: { attempts: 2 } });
  expect(lastRequest(lab)).toContain('The sum is wrong');
  await first.close();
  expect(bytesOf(lab.cwd)).toEqual(before);

  await using second = await open(lab, { ...options, resume: first.binding });
  expect(second.workspace.id).toBe(first.workspace.id);
  const resumed = await play(lab, second, [DONE], { verify: 'npm test' });
  expect(resumed).toMatchObject({ outcome: 'completed', verification: { attempts: 1 } });
  expect(lastRequest(lab)).toContain('The password is marmalade.');
  expect(bytesOf(lab.cwd)).toEqual(before);

  await second.workspace.apply();
  expect(bytesOf(lab.cwd)).toEqual({ ...before, 'sum.js': before['sum.js'].replace('a - b', 'a + b') });
}

/** Some agents overwrite only a file that they have read, and Cline and Copilot overwrite none. */
function rewrite(agent: AgentName, file: string, from: string, to: string): Step[] {
  if (agent !== 'cline' && agent !== 'copilot') return [{ read: file }, { write: file, content: sumWith(to) }];
  const { name, input } = recipes[agent].replace(file, sumWith(from), sumWith(to));
  return [{ call: name, input }];
}

/** The test needs an uncommitted edit, an untracked file and an ignored package. */
function makeDirtyProject(lab: Lab) {
  writeFiles(lab.cwd, {
    '.gitignore': 'node_modules/\n',
    'package.json': { scripts: { test: 'exit 1' } },
    'sum.js': sumWith('-'),
    'node_modules/five/index.js': 'module.exports = 5;\n',
  });
  lab.git('add', '--all');
  lab.git('-c', 'user.name=Lab', '-c', 'user.email=lab@example.invalid', 'commit', '--quiet', '-m', 'Add the sum');
  writeFiles(lab.cwd, {
    'package.json': { scripts: { test: 'node check.js' } },
    'check.js': "if (require('./sum.js')(2, 3) !== require('five')) throw new Error('The sum is' + ' wrong');\n",
  });
}

/** Each file's mode and bytes, with git's own. */
function bytesOf(folder: string): Record<string, string> {
  const entries = readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((name) => {
    const stats = lstatSync(join(folder, name));
    return [name, `${stats.mode} ${stats.isFile() ? readFileSync(join(folder, name), 'latin1') : ''}`];
  });
  return Object.fromEntries(entries);
}
