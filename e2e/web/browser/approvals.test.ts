import { expect, test } from 'vitest';
import { agentFrom } from '../../../test/session/helpers.js';
import { button, ended, lastAnswer, photograph, pressEarly, send, setUpBrowser, statusesOf, wordsOf } from './app.js';
import { command, scriptedSite } from './scripted-site.js';

const newProfile = setUpBrowser();

async function asked(turns: unknown[], options = {}) {
  const site = await scriptedSite(turns, options);
  const profile = await newProfile();
  const page = await profile.open(site.url);
  await send(page, 'Go');
  return { ...site, ...profile, page };
}

test('a double click on Approve does not answer the next approval', async () => {
  const { page } = await asked([[command('ls'), command('rm -r src')]]);
  await button(page, 'Approve').waitFor();
  await pressEarly(page, 'Approve');
  await button(page, 'Approve').click();
  await page.locator('[data-status=asking]', { hasText: 'rm -r src' }).waitFor();
  await button(page, 'Deny').click();
  await ended(page, 'completed');
  expect(await statusesOf(page)).toEqual(['Done', 'Denied']);
});

test('a message in place of an answer denies the action, and is sent', async () => {
  const { page } = await asked([[command('rm -r src')], [{ say: 'I will not.' }, { hang: 'until-cancel' }]]);
  await button(page, 'Approve').waitFor();
  await send(page, 'Leave that alone');
  await expect.poll(() => wordsOf(page)).toBe('I will not.');
  await expect.poll(() => statusesOf(page)).toEqual(['Denied']);
  expect(await page.locator('.tool').innerText()).toContain('The user sent a message instead.');
});

test('an approval sends and gets only what is new, even beside an unfinished tool', async () => {
  const slow = { tool: { title: 'Watch', status: 'in_progress' } };
  const { page, requests } = await asked([[{ say: 'Preamble' }, slow, command('ls'), command('pwd'), { say: 'End' }]]);
  await button(page, 'Approve').waitFor();
  await page.evaluate(() => {
    const original = fetch;
    window.traffic = [];
    window.fetch = async (url, init) => {
      const response = await original(url, init);
      window.traffic.push(init?.body ?? '', response.clone().text());
      return response;
    };
  });
  const before = requests.length;
  await button(page, 'Approve').click();
  await page.locator('[data-status=asking]', { hasText: 'pwd' }).waitFor();
  await button(page, 'Approve').click();
  await ended(page, 'completed');

  const traffic = (await page.evaluate(() => Promise.all(window.traffic))).join();
  expect([traffic.includes('End'), traffic.includes('Preamble')]).toEqual([true, false]);
  expect(requests.slice(before).filter((url) => url.endsWith('/messages'))).toEqual([]);
  expect(await wordsOf(page)).toBe('Preamble End');
});

test('the page follows an approval that expires', async () => {
  const { page } = await asked([[command('ls')]], { limits: { approvalTimeoutMs: 1000 } });
  await ended(page, 'completed');
  expect(await lastAnswer(page).innerText()).toContain('Nobody answered in time.');
});

test('the page follows an answer from another browser, and says when its own came too late', async () => {
  const { page, url } = await asked([[command('ls'), command('pwd')]]);
  const other = await (await newProfile()).open(url + new URL(page.url()).hash);
  await button(page, 'Approve').waitFor();
  await button(other, 'Approve').click();
  for (const tab of [page, other]) await tab.locator('[data-status=asking]', { hasText: 'pwd' }).waitFor();

  // With its next poll held back, the page does not learn of the denial.
  await new Promise((resolve) => page.route('**/active', resolve));
  await button(other, 'Deny').click();
  await ended(other, 'completed');
  await button(page, 'Approve').click();
  await page.getByText('Your answer came too late').waitFor();
  await ended(page, 'completed');
  expect(await statusesOf(page)).toEqual(['Done', 'Denied']);
  await photograph(page, 'late');
});

test('an approval whose agent has died no longer waits', async () => {
  const agent = agentFrom(() => async (turn) => {
    await turn.say(`${process.pid}`);
    await turn.ask({ title: 'Wait' });
  });
  const { page } = await asked([], { session: { agent } });
  await button(page, 'Approve').waitFor();
  const pid = Number(await wordsOf(page));
  expect(pid).toBeGreaterThan(1);
  process.kill(pid, 'SIGKILL');
  await ended(page, 'unknown');
  expect(await button(page, 'Approve').count()).toBe(0);
});

test('the list marks a chat that waits, and its buttons go while the server is away', async () => {
  const { page } = await asked([[command('ls')]]);
  await button(page, 'Approve').waitFor();
  await button(page, 'New chat').click();
  await page.getByRole('link', { name: 'Go Waiting' }).click();
  await button(page, 'Approve').waitFor();

  await page.context().setOffline(true);
  await page.getByText('The server cannot be reached.').waitFor();
  expect(await button(page, 'Approve').count()).toBe(0);
  await page.context().setOffline(false);
  await button(page, 'Approve').click();
  await ended(page, 'completed');
});
