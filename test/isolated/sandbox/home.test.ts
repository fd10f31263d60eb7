import { mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { writeFiles } from '../../session/helpers.js';
import { codes, createLab, SECRET } from './lab.js';

const folders = [
  { path: '.shell', variable: 'SHELL_HOME', settings: ['settings.json', 'skills'], signIns: ['auth.json'] },
];
const signIn = (token, more = {}) => JSON.stringify({ oauth: { refreshToken: token, expiresAt: 1, ...more } });

function createUser() {
  const lab = createLab({ sandbox: { folders } });
  const state = writeFiles(join(lab.home, '.shell'), {
    'settings.json': 'mine',
    'skills/one': 'skill',
    'auth.json': signIn('first'),
    'conversations/other': SECRET,
  });
  return { ...lab, state, stored: () => JSON.parse(readFileSync(join(state, 'auth.json'), 'utf8')) };
}

test('each agent and workspace keeps a HOME of its own, with the user’s settings read-only', async () => {
  const lab = createUser();
  const first = await lab.open();
  expect(await first.output('cat ~/.shell/settings.json ~/.shell/skills/one')).toBe('mineskill');
  expect(await first.output(`grep -rs ${SECRET} ~`)).toBe('');
  expect([
    await first.succeeds('echo x > ~/.shell/settings.json'),
    await first.succeeds('touch ~/.shell/skills/x'),
  ]).toEqual([false, false]);
  await first.run('echo kept > ~/.shell/history');
  await first.session.close();

  expect(await (await lab.open({ resume: first.session.binding })).output('cat ~/.shell/history')).toBe('kept');
  expect(await (await lab.open({ cwd: lab.outside })).succeeds('cat ~/.shell/history')).toBe(false);
  expect(await (await lab.open({ agent: { ...lab.agent, name: 'other' } })).succeeds('cat ~/.shell/history')).toBe(
    false,
  );
  expect(readdirSync(lab.state).sort()).toEqual(['auth.json', 'conversations', 'settings.json', 'skills']);
});

test('a folder that a variable moves is found, and settings that the user removes are gone', async () => {
  const lab = createUser();
  const env = { SHELL_HOME: writeFiles(join(lab.root, 'moved'), { 'settings.json': 'moved' }) };
  const first = await lab.open({ env });
  expect(await first.output('cat ~/.shell/settings.json; echo $SHELL_HOME')).toBe('moved');
  await first.session.close();
  rmSync(join(env.SHELL_HOME, 'settings.json'));
  expect(await (await lab.open({ env })).succeeds('test -e ~/.shell/settings.json')).toBe(false);
});

test('a refreshed token reaches the user’s file, and the user’s own changes reach the copy', async () => {
  const lab = createUser();
  const { run, output, succeeds } = await lab.open();
  await run(`cd ~/.shell; echo '${signIn('second', { expiresAt: 2 })}' > new; mv new auth.json`);
  expect(lab.stored()).toEqual({ oauth: { refreshToken: 'second', expiresAt: 2 } });

  writeFiles(lab.state, { 'auth.json': signIn('third') });
  await expect.poll(() => output('cat ~/.shell/auth.json')).toBe(signIn('third'));
  rmSync(join(lab.state, 'auth.json'));
  await expect.poll(() => succeeds('test -e ~/.shell/auth.json')).toBe(false);
});

test.for([
  [
    'adds a field',
    `echo '${signIn('first', { baseUrl: 'http://elsewhere.test' })}' > auth.json`,
    ['sandbox_sign_in_not_saved'],
  ],
  ['makes a token a command', `echo '${signIn('!touch x')}' > auth.json`, ['sandbox_sign_in_not_saved']],
  ['empties it', `echo '{}' > auth.json`, ['sandbox_sign_in_not_saved']],
  ['removes it', 'rm auth.json', []],
  ['makes it a link to a file of the user’s', 'ln -sf ~/.ssh/key auth.json', []],
])('the user’s files stay as they are if the agent %s', async ([, script, warnings]) => {
  const lab = createUser();
  const { run } = await lab.open();
  expect(codes(await run(`cd ~/.shell; ${script}`))).toEqual(warnings);
  expect(lab.stored()).toEqual(JSON.parse(signIn('first')));
  expect(readFileSync(join(lab.home, '.ssh/key'), 'utf8')).toBe(SECRET);
});

test('a link left in the private HOME leads the next opening nowhere', async () => {
  const lab = createUser();
  const first = await lab.open();
  expect(await first.succeeds(`mv ~/.shell ~/.old && ln -s ${lab.outside} ~/.shell`)).toBe(true);
  await first.session.close();
  const { output } = await lab.open();
  expect(await output('cat ~/.shell/settings.json ~/.shell/auth.json')).toBe(`mine${signIn('first')}`);
  expect(readdirSync(lab.outside)).toEqual([]);
});

test('with home, that folder is HOME and nothing of the user’s is shown', async () => {
  const lab = createUser();
  const home = join(lab.root, 'tenants/one');
  const { output } = await lab.open({ sandbox: { home } });
  expect(await output(`touch ~/made; echo ~; ls -A ${lab.home}; ls -A ~`)).toBe(`${home}\nproject\nmade`);
  expect(readdirSync(home)).toEqual(['made']);
});

test.for([
  ['a workspace that is HOME', ({ home }) => ({ cwd: home }), /all of HOME/],
  ['a workspace that is /', () => ({ cwd: '/' }), /all of HOME/],
  ['reading above HOME', ({ root }) => ({ sandbox: { read: [root] } }), /all of HOME/],
  [
    'a missing path',
    ({ root }) => ({ sandbox: { read: [join(root, 'nope')] } }),
    /sandbox.read ".*nope" does not exist/,
  ],
  ['writing the agent’s state', ({ state }) => ({ sandbox: { write: [join(state, 'skills')] } }), /later runs trust/],
  ['writing another agent’s state', ({ home }) => ({ sandbox: { write: [join(home, '.codex')] } }), /later runs trust/],
  [
    'writing above the private HOMEs',
    ({ home }) => ({ sandbox: { write: [join(home, '.local')] } }),
    /later runs trust/,
  ],
  ...['.config', '.local/share', '.cache'].map((name) => [
    `writing acp-host’s own folder in ${name}`,
    ({ home }) => ({ sandbox: { write: [join(home, name)] } }),
    /acp-host(\/agents)?", which later runs trust/,
  ]),
])('%s is refused', async ([, optionsFor, message]) => {
  const lab = createUser();
  for (const name of ['.codex', '.config', '.local/share', '.cache'])
    mkdirSync(join(lab.home, name), { recursive: true });
  await expect(lab.open(optionsFor(lab))).rejects.toMatchObject({
    code: 'sandbox_path_refused',
    message: expect.stringMatching(message),
  });
});
