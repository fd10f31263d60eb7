import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CURL, codes, createLab, SECRET } from './lab.js';

test('a command of the host’s has the agent’s bounds, whatever paths it names', async () => {
  const lab = createLab();
  const { session, run } = await lab.open({ permissions: 'deny' });
  expect(await session.exec(['cat', 'a.txt'])).toMatchObject({ exitCode: 0, output: 'a' });
  const key = join(lab.home, '.ssh/key');
  for (const command of [['cat', key], `cat ${key}`, key, 'touch made', `${CURL} http://unlisted.test`]) {
    const { exitCode, output } = await session.exec(command);
    expect([exitCode === 0, output.includes(SECRET)], String(command)).toEqual([false, false]);
  }
  expect(codes(await run('true'))).toContain('sandbox_host_refused');
});
