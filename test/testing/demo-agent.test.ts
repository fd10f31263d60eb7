import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { choose, connect, startChild } from './sdk-client.js';
import { temporaryFolder } from './temporary-folder.js';

const demoAgent = fileURLToPath(new URL('../../examples/demo-agent.js', import.meta.url));

test('the demo agent says that it is scripted, and makes the edit that it showed only once approved', async () => {
  const cwd = temporaryFolder();
  const answers = ['reject', 'allow'];
  let diff = {};
  const client = connect(startChild({ command: process.execPath, args: [demoAgent] }), {
    'session/request_permission': ({ params }) => {
      [diff] = params.toolCall.content;
      return choose(answers.shift())();
    },
  });
  const session = await client.open({ cwd });

  await session.prompt();
  expect(client.said().join('')).toMatch(/scripted.*denied/);
  expect(readdirSync(cwd)).toEqual([]);

  await session.prompt();
  expect(diff.path).toBe(join(cwd, 'greeting.txt'));
  expect(readFileSync(diff.path, 'utf8')).toBe(diff.newText);
});
