import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { ask, openPlayer } from './frames.js';
import { writeFiles } from './helpers.js';

test("in a large repository, 'edits' approves ordinary files, and not the target of a far link", async () => {
  const cwd = writeFiles(temporaryFolder(), { 'own.js': '', 'linked.json': '{}' });
  for (let index = 0; index < 5100; index++) mkdirSync(join(cwd, `${index}`));
  mkdirSync(join(cwd, '0/app/.claude'), { recursive: true });
  symlinkSync(join(cwd, 'linked.json'), join(cwd, '0/app/.claude/settings.json'));
  const play = await openPlayer({ permissions: 'edits', cwd });
  const answersTo = async (path: string) => (await play(ask({ kind: 'edit', rawInput: { path } }))).answers;
  expect(await answersTo('own.js')).toEqual(['allow']);
  expect(await answersTo('linked.json')).not.toContain('allow');
});
