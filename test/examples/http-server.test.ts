import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { expect, onTestFinished, test } from 'vitest';
import { temporaryFolder } from '../testing/temporary-folder.js';

test('two sessions stream at once, and each gets its own answer', async () => {
  const cwd = temporaryFolder();
  const tsx = createRequire(import.meta.url).resolve('tsx');
  const server = spawn(process.execPath, ['--import', tsx, resolve('examples/http-server.ts')], { cwd });
  onTestFinished(() => void server.kill());
  const [url] = await once(createInterface(server.stdout), 'line');
  const post = (to: string, body: string) => fetch(to, { method: 'POST', body });

  async function converse(answer: string) {
    for await (const line of createInterface(Readable.fromWeb((await post(url, 'Greet')).body))) {
      const { type, answerUrl, text } = JSON.parse(line);
      if (type === 'result') return text;
      if (type !== 'approval') continue;
      expect([(await post(answerUrl, answer)).status, (await post(answerUrl, 'allow')).status]).toEqual([204, 404]);
    }
  }

  expect(await Promise.all(['allow', 'no'].map(converse))).toEqual([
    expect.stringContaining('was approved'),
    expect.stringContaining('was denied'),
  ]);
  expect(readFileSync(join(cwd, 'greeting.txt'), 'utf8')).toBe('Hello from the demo agent!\n');
});
