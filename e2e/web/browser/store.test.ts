import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmdirSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { button, ended, lastAnswer, send, setUpBrowser } from './app.js';
import { command, scriptedSite } from './scripted-site.js';

const newProfile = setUpBrowser();
const HELLO = [[{ say: 'Hello.' }]];
const filesOf = (store: string) =>
  readdirSync(store)
    .filter((name) => name.endsWith('.json'))
    .map((name) => join(store, name));

test('two servers that take turns on one store lose no turn', async () => {
  const first = await scriptedSite(HELLO);
  const second = await first.startAnother();
  const { open } = await newProfile();
  for (const [index, { url }] of [first, second, first].entries()) {
    const page = await open(`${url}#shared`);
    await send(page, `Message ${index}`);
    await page.locator('[data-outcome=completed]').nth(index).waitFor();
  }
  const page = await open(`${second.url}#shared`);
  await expect.poll(() => page.locator('.bubble').allInnerTexts()).toEqual(['Message 0', 'Message 1', 'Message 2']);
});

test('an answer whose last write failed is stored later, and what a killed write left is removed', async () => {
  const { url, store, close, startAnother } = await scriptedSite([[command('ls'), { say: 'Finished.' }]]);
  const leftover = join(store, `${'0'.repeat(32)}.json.123`);
  writeFileSync(leftover, '{');
  utimesSync(leftover, 0, 0);
  const { open } = await newProfile();
  const page = await open(`${url}#chat`);
  await send(page, 'Go');
  await button(page, 'Approve').click({ trial: true });
  const [file] = filesOf(store);
  renameSync(file, `${file}-away`);
  mkdirSync(file);
  await button(page, 'Approve').click();
  await page.getByText('could not be stored yet').waitFor();
  rmdirSync(file);
  renameSync(`${file}-away`, file);
  await close();

  await ended(await open(`${(await startAnother()).url}#chat`), 'completed');
  expect(existsSync(leftover)).toBe(false);
});

test('a budget covers the chat across a restart', async () => {
  const usage = { inputTokens: 50, outputTokens: 10, totalTokens: 60 };
  const turns = [[{ say: 'Hello.' }, { respond: { stopReason: 'end_turn', usage } }]];
  const session = { budget: { tokens: 100 } };
  const { url, close, startAnother } = await scriptedSite(turns, { session });
  const { open } = await newProfile();
  const page = await open(`${url}#chat`);
  await send(page, 'One');
  await ended(page, 'completed');
  expect(await lastAnswer(page).innerText()).not.toContain('budget');
  await close();

  const later = await open(`${(await startAnother()).url}#chat`);
  await send(later, 'Two');
  await lastAnswer(later).getByText('budget').first().waitFor();
});

test('a failed turn says so on the page, and reaches `onError` with its reason', async () => {
  const { url, errors } = await scriptedSite([[{ fail: { message: 'The model is asleep' } }]]);
  const page = await (await newProfile()).open(url);
  await send(page, 'Go');
  await ended(page, 'failed');
  expect(errors.join()).toContain('The model is asleep');
});

test('damage stays within its chat or its message', async () => {
  const { url, store, close, startAnother } = await scriptedSite(HELLO);
  const { open } = await newProfile();
  const page = await open(`${url}#chat`);
  await send(page, 'Sound');
  await ended(page, 'completed');
  await close();
  const [file] = filesOf(store);
  const chat = JSON.parse(readFileSync(file, 'utf8'));
  chat.messages[1].parts.push({ type: 'data-plan', id: 'plan', data: null });
  writeFileSync(file, JSON.stringify(chat));
  writeFileSync(join(store, 'torn.json'), '{"id":');

  const later = await open((await startAnother()).url);
  await later.getByRole('link', { name: 'Sound' }).click();
  await later.getByText('This message cannot be shown.').waitFor();
  expect(await later.locator('.bubble').innerText()).toBe('Sound');
  expect(await later.locator('nav').innerText()).toContain('torn.json');
});

test('deleting a chat asks first, and then removes it, even while it waits', async () => {
  const { url, store } = await scriptedSite([[command('ls')]]);
  const page = await (await newProfile()).open(url);
  await send(page, 'Go');
  await button(page, 'Approve').waitFor();
  await button(page, 'Delete').click();
  expect(filesOf(store)).toHaveLength(1);

  page.once('dialog', (dialog) => dialog.accept());
  await button(page, 'Delete').click();
  await page.getByText('What shall we work on?').waitFor();
  await expect.poll(() => page.getByRole('link').count()).toBe(0);
  expect(readdirSync(store)).toEqual([]);
});
