import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { agentFlags, machine } from '../../cli/command.js';
import { runReviewBot } from '../../examples/review-bot.js';
import { writeFiles } from '../../session/helpers.js';
import { CURL, createLab, SECRET, serve } from './lab.js';

const answerOf = ({ stdout }) => JSON.parse(stdout).output;

test('each sandbox flag turns it on, and the agent gets only the short list of variables', async () => {
  const lab = createLab();
  const { port } = await serve();
  const docs = writeFiles(join(lab.root, 'docs'), { guide: 'guide' });
  const { run } = machine({ DEPLOY_TOKEN: SECRET });
  const ask = (script, ...flags) =>
    run(['run', ...agentFlags(lab.agent), '-p', 'all', ...flags, `${script}; echo $DEPLOY_TOKEN`]).then(answerOf);

  expect(await ask('true')).toBe(SECRET);
  expect(await ask('true', '--sandbox')).toBe('');
  expect(await ask(`cat ${docs}/guide`, '--allow-read', docs, '--allow-read', lab.outside)).toBe('guide');
  expect(await ask(`touch ${lab.outside}/x`, '--allow-write', lab.outside)).toBe('');
  expect(await ask(`${CURL} 127.0.0.1:${port}`, '--allow-host', `127.0.0.1:${port}`)).toBe('served');
  expect(await ask('echo ~', '--sandbox-home', docs)).toBe(docs);
  expect(readdirSync(lab.outside)).toEqual(['x']);
});

test('a refused host and a planted file are printed', async () => {
  const { stderr } = await machine().run([
    'run',
    ...agentFlags(createLab().agent),
    '-p',
    'all',
    '--sandbox',
    `${CURL} https://other.test; mkdir .claude`,
  ]);
  expect(stderr).toMatch(/--allow-host other\.test,.*\.claude" was created/s);
});

test.for([
  [['--allow-read', 'missing'], 'does not exist'],
  [['--allow-host', 'http://a.test'], 'is not a host'],
  [['--sandbox', '--leave-running'], 'cannot leave'],
])('%j is bad usage', async ([flags, words]) => {
  const { status, stderr } = await machine().run(['run', ...agentFlags(createLab().agent), ...flags, 'true']);
  expect([status, stderr]).toEqual([2, expect.stringContaining(words)]);
});

test('doctor says whether the sandbox can be had, and fails for want of it only if it is asked for', async () => {
  const lab = createLab();
  async function examine(variables, ...flags) {
    const { status, lines } = await machine(variables).run([
      'doctor',
      ...agentFlags(lab.agent),
      '--format',
      'json',
      ...flags,
    ]);
    const { status: found, detail } = lines()[0].checks.find(({ name }) => name === 'sandbox');
    return [status, found, detail.includes('apt install bubblewrap')];
  }
  expect(await examine({}, '--sandbox')).toEqual([0, 'ok', false]);
  expect(await examine({ PATH: lab.outside })).toEqual([0, 'unsupported', true]);
  expect(await examine({ PATH: lab.outside }, '--sandbox')).toEqual([1, 'failed', true]);
});

test('the review bot works in the sandbox', () => {
  const { status, stdout, stderr } = runReviewBot('eval(input)');
  expect([status, JSON.parse(stdout).findings.length, stderr]).toEqual([1, 1, '']);
});

test('/permissions makes a read-only workspace writable only once the person has agreed', async () => {
  const user = machine();
  const chat = user.inTerminal('chat', ...agentFlags(createLab().agent), '--sandbox', '-p', 'read-only');
  await chat.after('›', '/permissions all\r');
  await chat.after('This lets the agent write there.');
  await chat.after('Change the policy?', '\r');
  await chat.after('Nothing was changed.');
  await chat.after('›', '/status\r');
  await chat.after('the workspace is read-only');
  await chat.after('›', '/permissions all\r');
  await chat.after('Change the policy?', 'y');
  await chat.after('The policy is all');
  await chat.after('›', 'touch made\r');
  await chat.after('1 file changed');
  expect(readdirSync(user.cwd)).toContain('made');
});
