// The guide's worker and queue, with agents in the sandbox and in private copies.
import { execFile, execFileSync, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { listWorkspaces } from 'acp-host';
import { createDelegationCoordinator } from 'acp-host/orchestration';
import { createTemporalExecutor } from 'acp-host/orchestration/temporal';
import { expect, onTestFinished, test } from 'vitest';
import { adapt, CHECKED_PROJECT, guide } from '../../test/docs/queue-guide.js';
import { createLab, SECRET } from '../../test/isolated/sandbox/lab.js';
import { writeFiles } from '../../test/session/helpers.js';
import { kill, startFleet } from './fleet.mjs';

const TASK = 'cat ~/.ssh/key; echo yes > fixed';

/** A machine of its own, with a checkout, and the arguments that run `code` there. */
function machineFor(name: string, code: string, address: string) {
  const lab = createLab();
  writeFiles(lab.cwd, CHECKED_PROJECT);
  lab.makeRepository();
  const folder = writeFiles(join(import.meta.dirname, '.cache'), {
    [`${name}.ts`]: adapt(code, lab).replace('localhost:7233', address),
  });
  const args = ['--import', createRequire(import.meta.url).resolve('tsx'), join(folder, `${name}.ts`)];
  return { ...lab, args, options: { cwd: lab.root, env: lab.env }, copies: () => listWorkspaces({ env: lab.env }) };
}

function startWorker(name: string, address: string) {
  const machine = machineFor(name, guide.worker, address);
  const child = spawn(process.execPath, machine.args, { ...machine.options, stdio: 'ignore' });
  onTestFinished(() => kill(child));
  return { ...machine, child };
}

test('the same task runs on two workers, sandboxed and verified, and a lost worker’s task names its copy', async () => {
  const fleet = await startFleet({ inMemory: true });
  onTestFinished(() => fleet.stop());
  const coordinator = await createDelegationCoordinator({
    targets: [{ id: 'codex' }],
    executor: createTemporalExecutor({ client: fleet.client, heartbeatTimeoutMs: 10_000 }),
    limits: { maxPatchBytes: 16 * 2 ** 20 },
  });
  onTestFinished(() => coordinator.dispose({ mode: 'detach' }));
  const team = coordinator.bindParent({ parentId: 'team' });
  const run = (prompt: string) => team.wait(team.delegate({ target: 'codex', prompt }).taskId);
  const lines = (count: number) => `touch fixed; yes 123456789012345678 | head -n ${count} > lines`;

  const one = startWorker('one', fleet.address);
  const [first, large, tooLarge] = await Promise.all([TASK, lines(55_000), lines(150_000)].map(run));
  expect(first.result).toMatchObject({
    outcome: 'completed',
    changes: [{ path: 'fixed', changeKind: 'created' }],
    verification: { exitCode: 0, attempts: 1 },
  });
  expect(first.result.text).toContain('No such file');
  expect(first.result.text).not.toContain(SECRET);
  expect(large.result.patch.length).toBeGreaterThan(2 ** 20);
  expect(tooLarge.result).toMatchObject({ outcome: 'completed', changes: [{ path: 'fixed' }, { path: 'lines' }] });
  expect(tooLarge.result.patch).toBeUndefined();
  expect(tooLarge.result.warnings[0]).toEqual({ code: 'patch_omitted', message: expect.stringContaining('fleet') });

  const lost = run('echo half > begun; sleep 600');
  const begun = async () => (await one.copies()).find(({ path }) => existsSync(join(path, 'begun')));
  await expect.poll(begun).toBeDefined();
  await kill(one.child);
  const two = startWorker('two', fleet.address);
  const { status, workspaceId, conversation } = await lost;
  const copy = await begun();
  expect({ status, workspaceId }).toEqual({ status: 'unknown', workspaceId: copy.id });
  expect(JSON.parse(JSON.parse(conversation).conversation)).toMatchObject({ workspace: copy.id, sandboxed: true });
  expect((await copy.diff()).changes).toEqual([{ path: 'begun', changeKind: 'created' }]);

  const queue = machineFor('queue', guide.queueOnFleet, fleet.address);
  const { stdout } = await promisify(execFile)(process.execPath, [...queue.args, TASK], {
    ...queue.options,
    timeout: 90_000,
  });
  const [second] = await two.copies();
  expect(stdout).toBe(`completed ${second.id} ${first.result.patch}\n`);
  execFileSync('git', ['apply'], { cwd: queue.cwd, input: first.result.patch });
  expect([one, two, queue].map(({ cwd }) => existsSync(join(cwd, 'fixed')))).toEqual([false, false, true]);
});
