import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { temporaryFolder } from '../../../test/testing/temporary-folder.js';
import {
  button,
  ended,
  lastAnswer,
  newHome,
  photograph,
  SERVER,
  send,
  setUpBrowser,
  startServer,
  wordsOf,
} from './app.js';

const newProfile = setUpBrowser();

async function begin(...flags: string[]) {
  const cwd = temporaryFolder();
  const { url } = await startServer(['--cwd', cwd, '--data', temporaryFolder(), ...flags]);
  const { open } = await newProfile();
  const path = join(cwd, 'notes.md');
  return { url, open, path, notes: () => readFileSync(path, 'utf8'), page: await open(url) };
}

async function approveBoth(page: Page) {
  await button(page, 'Approve').click();
  await page.locator('[data-status=asking] .command').waitFor();
  await button(page, 'Approve').click();
  await ended(page, 'completed');
}

test('a turn shows its changed files, which can be undone, redone and applied', async () => {
  const { page, path, notes } = await begin('--isolate');
  for (const note of ['Ship the release on Friday', 'Tell the café']) {
    await send(page, note);
    await approveBoth(page);
    expect(await lastAnswer(page).locator('.changes .added').last().innerText()).toBe(`+ - ${note}`);
  }
  await button(page, 'Apply').waitFor();
  expect(await page.locator('.scroller').evaluate((view) => view.scrollTop)).toBeGreaterThan(-40);
  await photograph(page, 'changes');

  await button(page, 'Undo').dblclick({ delay: 100 });
  await lastAnswer(page).getByText('Undone').waitFor();
  await button(page, 'Redo').click();
  await page.getByText('Redone.').waitFor();
  await expect.poll(() => page.locator('[data-undone]').count()).toBe(0);
  await expect.poll(() => button(page, 'Redo').isDisabled()).toBe(true);
  await button(page, 'Undo').click();
  await lastAnswer(page).getByText('Undone').waitFor();
  expect(existsSync(path)).toBe(false);

  writeFileSync(path, 'Mine\n');
  await button(page, 'Apply').click();
  expect([await page.getByRole('alert').innerText(), notes()]).toEqual([expect.stringContaining('notes.md'), 'Mine\n']);
  await photograph(page, 'conflict');
  rmSync(path);
  await button(page, 'Apply').click();
  await page.getByText('Applied to your folder.').waitFor();
  expect(notes()).toBe('# Notes\n\n- Ship the release on Friday\n');
});

test("the demo agent keeps another chat's note, and forgets the steering of a stopped turn", async () => {
  const { page, url, open, notes } = await begin();
  await send(page, 'word '.repeat(5000));
  await expect.poll(() => wordsOf(page)).toContain('word');
  await send(page, 'Hurry');
  await lastAnswer(page).locator('.bubble', { hasText: 'Hurry' }).waitFor();
  await page.keyboard.press('Escape');
  await ended(page, 'canceled');

  await send(page, 'Milk');
  await button(page, 'Approve').waitFor();
  const other = await open(url);
  await send(other, 'Bread');
  await approveBoth(other);
  await approveBoth(page);
  expect(notes()).toBe('# Notes\n\n- Bread\n- Milk\n');
  expect(await wordsOf(page)).not.toContain('Hurry');
});

test('a port in use gives one line with the remedy', async () => {
  const { port } = new URL((await startServer(['--data', temporaryFolder()])).url);
  const args = [SERVER, '--data', temporaryFolder(), '--port', port];
  const { status, stderr } = spawnSync(process.execPath, args, { env: newHome(), encoding: 'utf8' });
  expect([status, stderr]).toEqual([1, expect.stringMatching(/^Could not listen on port \d+\. Choose another.*\n$/)]);
});
