import { linkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { ask, openPlayer } from './frames.js';
import { writeFiles } from './helpers.js';

test("'edits' denies a hard link, whose edit would change a file elsewhere", async () => {
  const store = writeFiles(temporaryFolder(), { 'shared.js': '' });
  const cwd = writeFiles(temporaryFolder(), { 'own.js': '' });
  linkSync(join(store, 'shared.js'), join(cwd, 'linked.js'));
  const play = await openPlayer({ permissions: 'edits', cwd });
  const answersTo = async (path: string) => (await play(ask({ kind: 'edit', rawInput: { path } }))).answers;
  expect(await answersTo('own.js')).toEqual(['allow']);
  expect(await answersTo('linked.js')).not.toContain('allow');
});
