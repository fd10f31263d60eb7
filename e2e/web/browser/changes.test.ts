import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { agentFrom, writeFiles } from '../../../test/session/helpers.js';
import { button, ended, newHome, photograph, send, setUpBrowser } from './app.js';
import { scriptedSite } from './scripted-site.js';

const newProfile = setUpBrowser();

test('every kind of change is listed, a protected file is left out of Apply, and deleting keeps it', async () => {
  const agent = agentFrom(() => async (turn) => {
    const fs = process.getBuiltinModule('node:fs');
    process.chdir(turn.cwd);
    fs.writeFileSync('le café.txt', 'Open\n');
    fs.writeFileSync('logo.bin', Buffer.from([0, 1, 2]));
    fs.writeFileSync('.mcp.json', '{}\n');
    fs.renameSync('old.txt', 'new.txt');
    fs.rmSync('gone.txt');
    await turn.say('Done.');
  });
  const { url, cwd } = await scriptedSite([], { session: { agent, isolate: true, env: newHome() } });
  writeFiles(cwd, { 'old.txt': 'Moved\n', 'gone.txt': 'Goodbye\n' });
  const page = await (await newProfile()).open(url);
  await send(page, 'Tidy up');
  await ended(page, 'completed');
  expect(await page.locator('article .diff').allTextContents()).toEqual([
    '.mcp.json created+ {}',
    'gone.txt deleted- Goodbye',
    'le café.txt created+ Open',
    'logo.bin createdThere are no lines to show.',
    'old.txt → new.txt renamedThere are no lines to show.',
  ]);

  await button(page, 'Apply').click();
  await button(page, 'Apply the rest').waitFor();
  await photograph(page, 'protected');
  await button(page, 'Apply the rest').click();
  await page.getByText('Applied to your folder.').waitFor();
  expect(readdirSync(cwd).sort()).toEqual(['le café.txt', 'logo.bin', 'new.txt']);

  const dialogs: string[] = [];
  page.on('dialog', (dialog) => dialog.accept().then(() => dialogs.push(dialog.message())));
  await button(page, 'Delete').click();
  await expect.poll(() => dialogs[1]).toContain('Its unapplied work is kept');
});
