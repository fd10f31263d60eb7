import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { type Browser, chromium, type Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { temporaryFolder } from '../../../test/testing/temporary-folder.js';

export const SERVER = join(import.meta.dirname, '../../../examples/web/server.ts');

/** Starts Chromium for a test file. The function that it returns gives each test a profile of its own. */
export function setUpBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: '/usr/bin/chromium' });
  });
  afterAll(() => browser.close());

  return async () => {
    const context = await browser.newContext();
    const [faults, requests] = [[] as string[], [] as string[]];
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    context.setDefaultTimeout(60_000);
    context.on('weberror', (fault) => faults.push(fault.error().message));
    context.on('request', (request) => requests.push(request.url()));
    async function open(url: string) {
      const page = await context.newPage();
      await page.goto(url);
      return page;
    }
    return { open, requests };
  };
}

export const newHome = () => ({ PATH: process.env.PATH, HOME: temporaryFolder() });

/** Starts examples/web on a free port. */
export async function startServer(args: string[], env: NodeJS.ProcessEnv = newHome()) {
  const child = spawn(process.execPath, [SERVER, '--port', '0', ...args], {
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(child, 'exit');
  async function stop(signal: NodeJS.Signals = 'SIGTERM') {
    child.kill(signal);
    await exited;
  }
  onTestFinished(() => stop());
  for await (const url of createInterface(child.stdout)) return { url, stop };
  throw new Error('The server ended before it printed its address.');
}

export const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
export const box = (page: Page) => page.getByLabel('Message', { exact: true });
export const statusesOf = (page: Page) => page.locator('.tool:not(.changes) .status').allInnerTexts();
export const lastAnswer = (page: Page) => page.locator('article:last-of-type.assistant');

export async function ended(page: Page, outcome: string) {
  const answer = page.locator('article:last-of-type[data-outcome]');
  expect(await answer.getAttribute('data-outcome'), await answer.innerText()).toBe(outcome);
}

export async function send(page: Page, text: string) {
  await box(page).fill(text);
  await page.keyboard.press('Enter');
}

/** Makes the page press the next button of that name as it appears, and again at the gaps of a double click. */
export function pressEarly(page: Page, name: string) {
  return page.evaluate((name) => {
    const find = () => [...document.querySelectorAll('button')].find((each) => each.textContent === name);
    const shown = find();
    const observer = new MutationObserver(() => {
      const next = find();
      if (!next || next === shown) return;
      observer.disconnect();
      next.click();
      for (const gapMs of [120, 300]) setTimeout(() => next.click(), gapMs);
    });
    observer.observe(document.body, { subtree: true, childList: true });
  }, name);
}

/** The last answer's own words, with its white space folded. */
export async function wordsOf(page: Page) {
  const texts = await lastAnswer(page).locator('> .markdown').allInnerTexts();
  return texts.join(' ').replace(/\s+/g, ' ').trim();
}

/** With SCREENSHOTS set to a folder, saves the page there in light, in dark and at a phone's width. */
export async function photograph(page: Page, name: string) {
  const folder = process.env.SCREENSHOTS;
  if (!folder) return;
  const looks = [
    ['phone', 'light', { width: 375, height: 760 }],
    ['dark', 'dark', { width: 1100, height: 760 }],
    ['light', 'light', { width: 1100, height: 760 }],
  ] as const;
  for (const [look, colorScheme, viewport] of looks) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize(viewport);
    await page.locator('.scroller').evaluate((view) => view.scrollTo({ top: 0 }));
    await page.screenshot({ path: join(folder, `${name}-${look}.png`) });
  }
}
