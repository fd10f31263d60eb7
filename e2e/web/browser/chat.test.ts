import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { temporaryFolder } from '../../../test/testing/temporary-folder.js';
import { type Step, startLab } from '../../agents/lab/index.js';
import { button, ended, lastAnswer, photograph, send, setUpBrowser, startServer, statusesOf, wordsOf } from './app.js';

const NOTE = 'Ship the release on Friday';
const INTRO = 'I am a scripted demo agent, not a model. Whatever you write, I add it to notes.md:';
const sentences = (count: number) =>
  Array.from({ length: count }, (_, n) => `This answer goes on and on (${n}).`).join(' ');

const newProfile = setUpBrowser();

/** The demo agent repeats the user's message. Claude's model is scripted to say the same. */
const agents = {
  async demo() {
    const cwd = temporaryFolder();
    const summary = 'Here is what happened: The edit was approved. The command was denied.';
    return { cwd, args: [], script() {}, intro: `${INTRO} `, answer: `${INTRO} ${NOTE} ${summary}` };
  },
  async claude() {
    const lab = await startLab('claude');
    onTestFinished(lab.close);
    const { cwd, env, requests } = lab;
    const script = (...steps: Step[]) => lab.script(...steps);
    return { cwd, env, requests, args: ['--agent', 'claude'], script, intro: '', answer: 'I wrote the note.' };
  },
};

async function begin(name: keyof typeof agents) {
  const agent = await agents[name]();
  const args = [...agent.args, '--cwd', agent.cwd, '--data', temporaryFolder()];
  const start = () => startServer(args, agent.env);
  const server = await start();
  const { open, requests } = await newProfile();
  return { agent, server, start, open, requests, page: await open(server.url) };
}

test.each(['demo', 'claude'] as const)('a whole chat with %s', { timeout: 240_000 }, async (name) => {
  const { agent, server, start, open, page, requests } = await begin(name);

  // An edit is approved after a reload, and a command is denied from a second tab.
  agent.script({ write: 'notes.md', content: NOTE }, { run: 'rm notes.md' }, { say: agent.answer });
  await send(page, NOTE);
  await button(page, 'Approve').waitFor();
  await page.reload();
  await page.locator('figure .added', { hasText: NOTE }).waitFor();
  await photograph(page, `${name}-edit`);
  const second = await open(page.url());
  await button(second, 'Approve').waitFor();
  await button(page, 'Approve').click();
  await second.locator('.tool[data-status=asking] .command').waitFor();
  await button(second, 'Deny').click({ trial: true });
  await photograph(second, `${name}-command`);
  await button(second, 'Deny').click();
  for (const tab of [page, second]) {
    await ended(tab, 'completed');
    expect([await wordsOf(tab), await statusesOf(tab)]).toEqual([agent.answer, ['Done', 'Denied']]);
  }
  expect(readFileSync(join(agent.cwd, 'notes.md'), 'utf8')).toContain(NOTE);
  await photograph(page, `${name}-done`);

  // An answer that does not end is reloaded, and then stopped.
  agent.script({ stall: true });
  await send(page, sentences(500));
  await expect.poll(() => wordsOf(page)).toContain('(2).');
  await page.reload();
  await expect.poll(() => wordsOf(page)).toContain('(8).');
  await photograph(page, `${name}-working`);
  await button(page, 'Stop').click();
  for (const tab of [page, second]) await ended(tab, 'canceled');
  const stopped = await wordsOf(page);
  expect(stopped).toBe((agent.intro + sentences(500)).slice(0, stopped.length));
  expect(await wordsOf(second)).toBe(stopped);
  await photograph(page, `${name}-stopped`);

  await server.stop();
  const restarted = await start();
  const later = await open(restarted.url);
  await later.getByRole('link', { name: NOTE }).click();
  await ended(later, 'canceled');
  expect([await later.locator('article').count(), await wordsOf(later)]).toEqual([4, stopped]);

  // The chat goes on, with an answer that tries to run and load things. Every address in it is our own server's.
  const trap = `${new URL(restarted.url).origin}/trap`;
  const hostile = `<script>window.ran = 1</script>\n\n<img src="${trap}" onerror="window.ran = 1">\n\n[link](javascript:window.ran=1) ![picture](${trap}) End`;
  agent.script({ say: hostile });
  await send(later, hostile);
  await expect.poll(() => wordsOf(later)).toMatch(/<script>.*link Image: picture End/);
  await lastAnswer(later).getByText('link', { exact: true }).click();
  expect(await later.locator('main :is(script, img, [href^=javascript])').count()).toBe(0);
  expect([await later.evaluate('window.ran'), requests.includes(trap)]).toEqual([undefined, false]);
  if (agent.requests) expect(agent.requests.at(-1).body).toContain(NOTE);
  await restarted.stop();
});

test('the keyboard approves and stops, and a killed server leaves the turn unknown', async () => {
  const { page, server, start, open } = await begin('demo');
  expect((await fetch(new URL('/api/chats', server.url))).status).toBe(401);
  await page.getByText('What shall we work on?').waitFor();
  await photograph(page, 'empty');
  async function approve(what: string) {
    await page.locator(`.tool[data-status=asking] ${what}`).waitFor();
    await button(page, 'Approve').click({ trial: true });
    await page.keyboard.press('Shift+Tab');
    expect(await page.locator(':focus').innerText()).toBe('Approve');
    await page.keyboard.press('Enter');
  }
  await send(page, NOTE);
  await approve('.diff');
  await approve('.command');
  await ended(page, 'completed');
  expect(await page.locator('.output').innerText()).toContain('3 notes.md');

  await send(page, 'Stop this');
  await button(page, 'Approve').waitFor();
  await page.locator('h1').click();
  await page.keyboard.press('Escape');
  await ended(page, 'canceled');

  await send(page, sentences(500));
  await expect.poll(() => wordsOf(page)).toContain('(0).');
  await server.stop('SIGKILL');
  await page.getByRole('alert').waitFor();
  await photograph(page, 'disconnected');
  const later = await open((await start()).url + new URL(page.url()).hash);
  await ended(later, 'unknown');
  await photograph(later, 'unknown');
  await later.setViewportSize({ width: 375, height: 760 });
  await button(later, 'Chats').click();
  await later.getByRole('link', { name: NOTE }).waitFor();
  await photograph(later, 'list');
});

test('Claude gets an image, which the page shows, and takes steering', { timeout: 240_000 }, async () => {
  const { agent, page } = await begin('claude');
  const buffer = await page.screenshot({ clip: { x: 0, y: 0, width: 320, height: 120 } });
  await page.locator('[type=file]').setInputFiles({ name: 'shot.png', mimeType: 'image/png', buffer });
  await page.getByText('shot.png').waitFor();
  agent.script({ stall: true }, { say: 'I will be brief.' });
  await send(page, 'What is this?');
  await expect.poll(() => wordsOf(page)).toContain('(2).');
  expect(agent.requests.at(-1).body).toContain('"type":"image"');

  await send(page, 'Keep it short');
  await ended(page, 'completed');
  expect(agent.requests.at(-1).body).toContain('Keep it short');
  await page.reload();
  expect(await lastAnswer(page).innerText()).toMatch(/on and on.*Keep it short.*I will be brief/s);
  await expect.poll(() => page.getByAltText('shot.png').evaluate((image) => image.naturalWidth)).toBe(320);
  await photograph(page, 'claude-image');
});
