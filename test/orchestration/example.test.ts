import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

test('the example delegates over MCP, and each result arrives in a later turn', { timeout: 90_000 }, async () => {
  const run = promisify(execFile);
  const { stdout, stderr } = await run(process.execPath, ['--import', 'tsx', 'examples/delegation/host.ts']);

  const tools = 'delegation_targets, delegate_task, task_status, task_send, task_cancel';
  expect(stderr).toBe('');
  expect(stdout.split('\n').filter(Boolean)).toEqual(
    ['standard', 'max'].flatMap((target) => [
      `Parent, turn 1: I found ${tools}. My task for ${target} was accepted.`,
      `Host: the parent's turn is over, and its task is waiting. ${target} asks: Run the tests`,
      `Parent, turn 2: My delegate reports: Reviewed at ${target} effort; running the tests was approved.`,
    ]),
  );
});
