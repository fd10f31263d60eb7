import { appendFileSync, copyFileSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { lexer } from 'marked';
import { expect, test } from 'vitest';
import { backgroundUser } from './background-user.js';

test('a run in the foreground has a private journal, which survives a torn line and goes with the session', async () => {
  const user = backgroundUser();
  await user.send('ask rm -r src');
  expect(statSync(user.file('.journal')).mode & 0o777).toBe(0o600);
  appendFileSync(user.file('.journal'), '{"version":1,"at":"20');
  await user.send('say more');
  const records = (await user.sessions('log', '--format', 'json')).lines().filter(({ type }) => type !== 'warning');
  expect(records.map(({ type }) => type).join(' ')).toBe(
    'opened prompt sent approval decision tool answer ending closed opened prompt sent answer ending closed',
  );
  expect(records[4]).toMatchObject({ version: 1, at: expect.stringMatching(/^20.*Z$/), decision: 'denied' });
  expect(await user.sessions('wait')).toMatchObject({ status: 0, stdout: 'Said more.\n' });

  await user.sessions('delete');
  expect(readdirSync(user.folder).filter((name) => !name.endsWith('.lock'))).toEqual([]);
});

test("an agent's text becomes no escape, and no structure of a page", async () => {
  const user = backgroundUser();
  await user.send('say \x1b[2J\r# Forged\n````\n<script>x</script>\n```\n[link](http://127.0.0.1/)');
  const logs = await Promise.all(
    ['text', 'json', 'markdown'].map((format) => user.sessions('log', '--format', format)),
  );
  for (const { stdout } of logs) expect([...stdout].filter((each) => each < ' ' && each !== '\n')).toEqual([]);
  expect(logs[0].stdout).toContain('  │ <script>');
  const outsideCode = lexer(logs[2].stdout).filter(({ type }) => type !== 'code' && type !== 'space');
  for (const { raw } of outsideCode) expect(raw).toMatch(/^\*\*[\w :]+\*\* \([\w:-]+\)\s*$/);
});

test('a journal has a cap, and a turn that outgrows it keeps its prompt and its ending', async () => {
  const user = backgroundUser();
  await user.send('--format', 'quiet', 'flood 18000');
  const bytes = statSync(user.file('.journal')).size + statSync(user.file('.journal.1')).size;
  expect(bytes).toBeLessThan(17 * 2 ** 20);
  const records = (await user.sessions('log', '--format', 'json')).lines().filter(({ type }) => type !== 'answer');
  expect(records.map(({ type }) => type)).toEqual(['prompt', 'sent', 'ending', 'closed']);
});

test('a stored journal of version 1 is read, and a newer one is refused', async () => {
  const user = backgroundUser();
  await user.send('say hi');
  copyFileSync(join(import.meta.dirname, 'fixtures/journal-v1.jsonl'), user.file('.journal'));
  expect((await user.sessions('log')).stdout).toMatch(
    /Prompt\n {2}│ Fix it.*npm test.*Approval: approved.*Fixed\..*1,200 tokens in.*0.02 USD.*modified: sum.js.*Ending: unknown/s,
  );
  expect((await user.sessions('wait')).status).toBe(4);
  writeFileSync(user.file('.journal'), '{"version":2,"at":"2027-01-01T00:00:00Z"}\n');
  expect(await user.sessions('log')).toMatchObject({ status: 1, stderr: expect.stringContaining('newer') });
});

test('a secret stays out of the journal when a pause or a cut falls inside it', async () => {
  const user = backgroundUser();
  await user.send('--background', '--env', 'KEY=hunter2-secret', 'stammer go');
  await expect.poll(user.journal).toContain('It is');
  user.release('go');
  await user.send(`say ${'x'.repeat(2 ** 15 - 14)}hunter2-secret`);
  expect((await user.sessions('log')).stdout).toContain('It is ***.');
  expect(user.journal().includes('hunter2')).toBe(false);
});
