import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { writeFiles } from '../../session/helpers.js';
import { createLab, SECRET } from './lab.js';

const additionalDirectories = { needs: [], apply: () => ({}) };

test("an additional folder has the workspace's access, and its settings stay read-only", async () => {
  const lab = createLab({ additionalDirectories });
  const lib = writeFiles(join(lab.home, 'lib'), { 'b.txt': 'b', '.claude/settings.json': '{}' });
  const writing = await lab.open({ additionalDirectories: ['../lib'] });
  expect(await writing.succeeds('echo new > ../lib/b.txt')).toBe(true);
  expect(await writing.succeeds('echo new > ../lib/.claude/settings.json')).toBe(false);

  const reading = await lab.open({ additionalDirectories: [lib], permissions: 'deny' });
  expect(await reading.succeeds('cat ../lib/b.txt')).toBe(true);
  expect(await reading.succeeds('echo newer > ../lib/b.txt')).toBe(false);
  expect(readFileSync(join(lib, 'b.txt'), 'utf8')).toBe('new\n');
});

test('a link out of the workspace is neither an additional folder nor an attachment', async () => {
  const lab = createLab({ additionalDirectories });
  symlinkSync(join(lab.home, 'other-project'), join(lab.cwd, 'linked'));
  await expect(lab.open({ additionalDirectories: ['linked'] })).rejects.toMatchObject({ code: 'sandbox_path_refused' });

  const frames = [];
  const { session } = await lab.open({ onDiagnostic: (seen) => seen.kind === 'frame' && frames.push(seen.text) });
  await expect(session.prompt('true', { attachments: ['linked/notes'] }).result).rejects.toMatchObject({
    code: 'attachment_unusable',
    message: expect.stringContaining('real path'),
  });
  // The agent could not open a link to this file, so it gets the text.
  expect((await session.prompt('true', { attachments: ['../other-project/notes'] }).result).outcome).toBe('completed');
  expect(frames.join()).toContain(SECRET);
});
