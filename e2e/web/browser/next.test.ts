import { appendFileSync, existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { expect, onTestFinished, test } from 'vitest';
import { startLab } from '../../agents/lab/index.js';
import { button, pressEarly, setUpBrowser } from './app.js';
import { createNextApp, ROUTE } from './next-app.js';

const newProfile = setUpBrowser();

/** The guide's route runs Claude in a sandbox. Its folder here has no repository. */
async function begin() {
  const lab = await startLab('claude');
  onTestFinished(lab.close);
  const srv = join(lab.root, 'srv');
  const work = join(srv, 'work/ada');
  mkdirSync(work, { recursive: true });
  return { lab, work, app: createNextApp(srv, lab.env) };
}

async function open(url: string) {
  const page = await (await newProfile()).open(url);
  // React takes the form over once its code has loaded.
  await page.waitForFunction(() =>
    Object.keys(document.querySelector('form')).some((key) => key.startsWith('__react')),
  );
  return page;
}

async function send(page: Page, text: string) {
  await page.getByRole('textbox').fill(text);
  await page.keyboard.press('Enter');
}

const asks = (page: Page, words: string) => page.locator('fieldset', { hasText: words }).waitFor();

test("the guide's code runs under `next build` and `next start`", { timeout: 300_000 }, async () => {
  const { lab, work, app } = await begin();
  expect(await app.build()).not.toMatch(/warning/i);
  const page = await open(await app.serve('start'));

  lab.script({ run: 'touch seen.txt' }, { run: 'touch unseen.txt' });
  await send(page, 'Look around');
  await asks(page, 'seen.txt');
  await pressEarly(page, 'Allow');
  await button(page, 'Allow').click();
  await asks(page, 'unseen.txt');
  await button(page, 'Allow').click({ trial: true });

  lab.script(...Array(2).fill({ say: 'I left it alone.' }));
  await send(page, 'Do not do that');
  await expect.poll(() => page.locator('form').innerText()).toMatch(/Do not do that\s+I left it alone/);
  expect(lab.requests.at(-1).body).toContain('Do not do that');
  expect([existsSync(join(work, 'seen.txt')), existsSync(join(work, 'unseen.txt'))]).toEqual([true, false]);
  expect(await button(page, 'Allow').count()).toBe(0);
});

test('under `next dev`, a turn and its agent outlast an edit to the route', { timeout: 300_000 }, async () => {
  const { lab, work, app } = await begin();
  const url = await app.serve('dev');
  const page = await open(url);
  // Each sandbox has a /tmp of its own, so a second agent would not find this file.
  lab.script({ run: 'echo first > /tmp/mark' }, { say: 'Marked.' }, { run: 'cp /tmp/mark mark' }, { say: 'Copied.' });
  await send(page, 'Leave a mark');
  await asks(page, '/tmp/mark');

  appendFileSync(join(app.folder, ROUTE), "export const PUT = () => new Response('Edited');\n");
  await expect.poll(async () => (await fetch(`${url}/api/chat`, { method: 'PUT' })).text()).toBe('Edited');
  await button(page, 'Allow').click();
  await page.getByText('Marked.').waitFor();
  await expect.poll(async () => (await fetch(`${url}/api/chat/active`)).json()).toEqual([]);
  await send(page, 'Copy it');
  await asks(page, 'cp /tmp/mark');
  await button(page, 'Allow').click();
  await page.getByText('Copied.').waitFor();
  expect(readFileSync(join(work, 'mark'), 'utf8')).toBe('first\n');
});
