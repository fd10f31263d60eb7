import { expect, test } from 'vitest';
import { agentFrom } from '../../../test/session/helpers.js';
import { box, button, ended, lastAnswer, photograph, send, setUpBrowser, wordsOf } from './app.js';
import { scriptedSite } from './scripted-site.js';

const newProfile = setUpBrowser();
const FILE = { name: 'list.txt', mimeType: 'text/plain', buffer: Buffer.from('Milk') };

const loseReply = (route) => route.fetch().then(() => route.fulfill({ status: 502, body: 'Bad gateway' }));

async function begin(...turns: unknown[]) {
  const { url } = await scriptedSite(turns);
  return (await newProfile()).open(url);
}

test('a message that fails to send keeps its text and files, and a retry runs it once', async () => {
  const page = await begin([{ say: 'Got it.' }], [{ say: 'Got it twice.' }]);
  await page.locator('[type=file]').setInputFiles(FILE);
  await page.getByText(FILE.name).waitFor();
  await box(page).fill('Buy this');
  // The history never loads again, so the page cannot learn that the last attempt arrived.
  await page.route('**/messages', () => {});
  const failures = [
    ...[401, 409, 413, 429].map((status) => [
      `No: ${status}`,
      (route) => route.fulfill({ status, body: `No: ${status}` }),
    ]),
    ['cannot be reached', (route) => route.abort('internetdisconnected')],
    ['Bad gateway', loseReply],
  ];
  for (const [words, fail] of failures) {
    await page.route('**/api/chat', fail, { times: 1 });
    await box(page).press('Enter');
    await page.locator('.composer').getByText(words).waitFor();
    expect([await box(page).inputValue(), await button(page, `${FILE.name} ×`).count()]).toEqual(['Buy this', 1]);
  }
  await photograph(page, 'unsent');
  await button(page, 'Try again').click();
  await expect
    .poll(() => page.locator('article').allInnerTexts())
    .toEqual([expect.stringMatching(/list.txt\s+Buy this/), 'Got it.']);
  expect(await box(page).inputValue()).toBe('');
});

test('a message whose reply was lost leaves the box once the page learns that it arrived', async () => {
  const page = await begin([{ say: 'Got it.' }], [{ say: 'Got it twice.' }]);
  await page.route('**/api/chat', loseReply, { times: 1 });
  await send(page, 'Buy this');
  await expect.poll(() => page.locator('article').allInnerTexts()).toEqual(['Buy this', 'Got it.']);
  await expect.poll(() => box(page).inputValue(), { timeout: 10_000 }).toBe('');
  expect(await page.getByText('Bad gateway').count()).toBe(0);
});

test('a draft outlasts a switch of chats, even in a chat that has no message yet', async () => {
  const page = await begin([{ say: 'Hello.' }]);
  await send(page, 'First');
  await ended(page, 'completed');
  await box(page).fill('Half a thought');
  await button(page, 'New chat').click();
  await page.locator('[type=file]').setInputFiles(FILE);
  await page.getByText(FILE.name).waitFor();
  await box(page).fill('Second');

  await page.getByRole('link', { name: 'First' }).click();
  await expect.poll(() => box(page).inputValue()).toBe('Half a thought');
  await page.getByRole('link', { name: 'Second Draft' }).click();
  await page.getByText(FILE.name).waitFor();
  expect(await box(page).inputValue()).toBe('Second');
});

test('deep nesting in an answer harms neither the app nor its layout', async () => {
  const lists = Array.from({ length: 60 }, (_, depth) => `${'  '.repeat(depth)}- item`).join('\n');
  const texts = [
    `${'>'.repeat(3000)} deep`,
    `${'> '.repeat(60)}deep`,
    `${'*'.repeat(6000)}deep${'*'.repeat(6000)}`,
    lists,
  ];
  const page = await begin(...texts.map((say) => [{ say }]));
  await page.setViewportSize({ width: 375, height: 760 });
  for (const [index, text] of texts.entries()) {
    await send(page, 'Next');
    await page.locator('[data-outcome=completed]').nth(index).waitFor();
    expect(await wordsOf(page)).toContain(text === lists ? 'item' : 'deep');
    expect(await page.locator('.scroller').evaluate((view) => view.scrollWidth - view.clientWidth)).toBe(0);
  }
});

test('sending scrolls to the end, and right-to-left text starts at the right', async () => {
  const page = await begin([{ say: 'A line\n\n'.repeat(100) }], [{ say: 'שלום עולם!\n\n- אחת\n- שתיים\n\nHello.' }]);
  await send(page, 'Talk');
  await ended(page, 'completed');
  await page.getByText('Talk', { exact: true }).last().scrollIntoViewIfNeeded();
  const scrolled = () => page.locator('.scroller').evaluate((view) => view.scrollTop);
  expect(await scrolled()).toBeLessThan(0);
  await send(page, 'مرحبا بالعالم!');
  await page.getByText('Hello.').waitFor();
  expect(await scrolled()).toBe(0);

  const blocks = [page.locator('.bubble').last(), ...(await lastAnswer(page).locator('.markdown > *').all())];
  const directions = await Promise.all(
    blocks.map((block) => block.evaluate((each) => getComputedStyle(each).direction)),
  );
  expect(directions).toEqual(['rtl', 'rtl', 'rtl', 'ltr']);
  await photograph(page, 'right-to-left');
});

test('steering does not split a code block', async () => {
  const agent = agentFrom(() => {
    const steered = Promise.withResolvers();
    async function write(turn) {
      await turn.say('```js\nfirst();\n');
      await steered.promise;
      await turn.say('second();\n```\n\nDone.');
    }
    function steer(call) {
      call.after(steered.resolve);
      return { outcome: 'injected' };
    }
    return {
      initialize: { _meta: { steering: { supported: true } } },
      handlers: { '_session/steering': steer },
      turns: [write],
    };
  });
  const page = await (await newProfile()).open((await scriptedSite([], { session: { agent } })).url);
  await send(page, 'Write it');
  await page.getByText('first();').waitFor();
  await send(page, 'Use tabs');
  await ended(page, 'completed');
  expect(await page.locator('.markdown pre').allInnerTexts()).toEqual(['first();\nsecond();\n']);
  expect(await lastAnswer(page).locator('.bubble').innerText()).toBe('Use tabs');
});
