import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { expect, onTestFinished, test } from 'vitest';

const READING = 'person: reading "Delete the build folder"';

async function runExample(thinkingMs, onLine = (_line, _child) => {}) {
  const args = ['--import', 'tsx', 'examples/live-request-output.ts', String(thinkingMs)];
  const child = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] });
  onTestFinished(() => void child.kill('SIGKILL'));
  const lines = [];
  createInterface({ input: child.stdout }).on('line', (line) => {
    lines.push(line);
    onLine(line, child);
  });
  const [exitCode] = await once(child, 'close');
  return { exitCode, lines };
}

test("the person's answer reaches the agent, and the turn completes", async () => {
  const { exitCode, lines } = await runExample(0);

  expect(lines).toContain('person: decided');
  expect(lines.slice(-2)).toEqual(['agent: "The deletion was approved."', 'turn: completed']);
  expect(exitCode).toBe(0);
});

test('output flows while the person reads, and Ctrl-C ends the wait for them', async () => {
  const second = 'agent: "Test 2 passed."';
  const { exitCode, lines } = await runExample(3_600_000, (line, child) => line === second && child.kill('SIGINT'));

  expect(lines.slice(0, lines.indexOf(second))).toContain(READING);
  expect(lines).toEqual(expect.arrayContaining(['person: dismissed', 'turn: canceled']));
  expect(exitCode).toBe(0);
});
