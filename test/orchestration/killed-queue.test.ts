import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { projectFrom, REPOSITORY } from '../workspace/isolated-session.js';

const HOST = join(import.meta.dirname, 'fixtures/queue-host.mjs');
const agent = { command: process.execPath, args: [join(import.meta.dirname, '../isolated/sandbox/shell-agent.mjs')] };

test('20 tasks on one repository, four at a time, keep their work apart and run once through a SIGKILL', async () => {
  const { base, cwd, options, list } = projectFrom(REPOSITORY);
  const journal = join(base, 'journal');
  const prompted = () => readFileSync(journal, { encoding: 'utf8', flag: 'a+' }).split('\n').slice(0, -1).map(Number);
  const numbers = Array.from({ length: 20 }, (_, index) => index);
  const cutShort = [8, 9, 10, 11];
  const prompts = numbers.map(
    (n) => `echo ${n} >> a.txt; touch file-${n}; echo ${n} >> '${journal}'${cutShort.includes(n) ? '; sleep 600' : ''}`,
  );
  const args = [HOST, JSON.stringify({ options: { ...options, agent }, file: join(base, 'tasks.db'), prompts })];

  const victim = spawn(process.execPath, args, { stdio: ['ignore', 'ignore', 'inherit'] });
  onTestFinished(() => void victim.kill('SIGKILL'));
  await expect.poll(() => prompted().length, { timeout: 60_000 }).toBe(12);
  victim.kill('SIGKILL');
  await once(victim, 'exit');
  const tasks = JSON.parse((await promisify(execFile)(process.execPath, args)).stdout);

  expect(prompted().sort((a, b) => a - b)).toEqual(numbers);
  const copies = await list();
  expect(copies).toHaveLength(20);
  for (const [n, { status, result, workspaceId, conversation }] of tasks.entries()) {
    expect(status).toBe(cutShort.includes(n) ? 'unknown' : 'completed');
    expect(result.workspaceId).toBe(workspaceId);
    expect(JSON.parse(conversation)).toMatchObject({ workspace: workspaceId, conversationId: 'one' });
    const work = status === 'unknown' ? await copies.find(({ id }) => id === workspaceId).diff() : result;
    expect(work.changes.map(({ path }) => path)).toEqual(['a.txt', `file-${n}`]);
    expect(work.patch.match(/^\+\d+$/gm)).toEqual([`+${n}`]);
  }
  expect(readdirSync(cwd)).toEqual(['.git', 'a.txt']);
}, 120_000);
