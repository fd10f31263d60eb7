import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { PROMPTS, runWorkload } from './fixtures/crash-workload.mjs';

const VICTIM = fileURLToPath(new URL('fixtures/crash-victim.mjs', import.meta.url));
/** Two for opening the store. For each task: three writes of two steps, three journal entries and a request. */
const STEPS = 2 + 10 * PROMPTS.length;

// A host that kills itself stops exactly at a step. One killed from outside stops soon after, even inside a commit.
const allPoints = ['self', 'outside'].flatMap((killer) => Array.from({ length: STEPS }, (_, at) => [at + 1, killer]));
const count = Number(process.env.CRASH_POINTS ?? 4);
const [points] = fc.sample(fc.shuffledSubarray(allPoints, { minLength: count, maxLength: count }), {
  seed: 8,
  numRuns: 1,
  unbiased: true,
});

function readJournal(folder, what) {
  const lines = readFileSync(join(folder, 'journal'), { encoding: 'utf8', flag: 'a+' }).split('\n');
  return lines.flatMap((line) => (line ? [JSON.parse(line)] : [])).filter((entry) => entry.what === what);
}

test.each(points)('SIGKILL at step %i, from %s, loses no task and repeats no prompt', async (step, killer) => {
  const folder = temporaryFolder();
  const victim = spawn(process.execPath, [VICTIM, folder, step, killer], { stdio: ['pipe', 'pipe', 'inherit'] });
  onTestFinished(() => void victim.kill('SIGKILL'));
  victim.stdout.once('data', () => victim.kill('SIGKILL'));
  expect(await once(victim, 'exit')).toEqual([null, 'SIGKILL']);
  const [accepted, ended] = ['accepted', 'ended'].map((what) => readJournal(folder, what));
  const promptedBefore = readJournal(folder, 'prompted').length;

  const { recovered, tasks, inbox } = await runWorkload(folder);

  const taskOf = (prompt) => recovered.find((task) => task.prompt === prompt);
  for (const { prompt, taskId } of accepted) expect(taskOf(prompt)?.taskId).toBe(taskId);
  for (const { prompt, result } of ended) expect(taskOf(prompt)?.result).toEqual(result);

  const prompted = readJournal(folder, 'prompted').map(({ prompt }) => prompt);
  expect(prompted).toEqual([...new Set(prompted)]);
  const unknown = tasks.filter(({ status }) => status === 'unknown');
  expect(unknown.length).toBeLessThanOrEqual(2);
  for (const task of tasks) {
    if (unknown.includes(task)) expect(prompted.slice(promptedBefore)).not.toContain(task.prompt);
    else expect(task.result).toMatchObject({ outcome: 'completed', text: `Did ${task.prompt}` });
  }
  expect(inbox.map(({ prompt }) => prompt).sort()).toEqual(PROMPTS);
});
