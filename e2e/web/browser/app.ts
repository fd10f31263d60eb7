import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { chromium, type Page } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';

const SERVER = join(import.meta.dirname, '../../../examples/web/server.ts');

export const launchBrowser = () => chromium.launch({ executablePath: '/usr/bin/chromium' });

/** Starts examples/web on a free port. */
export async function startServer(args: string[], env: NodeJS.ProcessEnv = process.env) {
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
export const lastAnswer = (page: Page) => page.locator('article:last-of-type.assistant');

export async function ended(page: Page, outcome: string) {
  const answer = page.locator('article:last-of-type[data-outcome]');
  expect(await answer.getAttribute('data-outcome'), await answer.innerText()).toBe(outcome);
}

export async function send(page: Page, text: string) {
  await page.getByLabel('Message', { exact: true }).fill(text);
  await page.keyboard.press('Enter');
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
    await page.screenshot({ path: join(folder, `${name}-${look}.png`) });
  }
}
