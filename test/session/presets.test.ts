import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { announce, ask, diff, openPlayer, revise, text } from './frames.js';
import { writeFiles } from './helpers.js';

const edit = (rawInput: unknown, more = {}) => ask({ title: 'Edit', kind: 'edit', rawInput, ...more });
const envelope = (...lines: string[]) => ['*** Begin Patch', ...lines, '*** End Patch'].join('\n');
const unified = (from: string, to: string) => `--- ${from}\n+++ ${to}\n@@ -1 +1 @@\n-/etc/a\n+/etc/b\n`;

/** A workspace with a blank in its name, and links that lead out of it or from its settings. */
function linkedWorkspace() {
  const cwd = writeFiles(join(temporaryFolder(), 'my project'), {
    'a.txt': '',
    'config/claude.json': '',
    '.git/config': '',
  });
  for (const folder of ['.claude', '.git/hooks', 'pkg/.codex']) mkdirSync(join(cwd, folder), { recursive: true });
  const links = {
    '.claude/settings.json': '../config/claude.json',
    '.git/hooks/pre-commit': '../../scripts/check',
    'pkg/.codex/rules': '../../shared-rules',
    escape: temporaryFolder(),
  };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(cwd, name));
  return cwd;
}

test("'edits' approves ordinary edits, whatever the file's own text holds", async () => {
  const cwd = linkedWorkspace();
  const play = await openPlayer({ permissions: 'edits', cwd });
  const path = join(cwd, 'a.txt');
  const calls = [
    [edit({ file_path: 'a.txt', new_string: '/etc/hosts' })],
    [edit({ path, content: '// see ../.git/config\nC:\\x\n', cwd })],
    [edit({ path: 'app/(auth)/[id]/my page.tsx', edits: [{ oldText: '../lib', newText: '~/lib' }] })],
    [edit({ path: '$id.tsx', content: '{"command":"rm b"}' })],
    [edit({ command: 'str_replace', path, old_str: '/a', new_str: '/b' })],
    [edit({ path: 'fix.patch', content: unified('/etc/a', '/etc/a') })],
    [edit({ patch: unified('/dev/null', 'b/new.txt') })],
    [edit({ patchText: envelope('*** Update File: a.txt', '@@', '-/etc/a', '+../b') })],
    [edit(JSON.stringify({ path, content: '/etc/hosts' }))],
    [
      edit(undefined, {
        title: "a.txt: from '../old/lib... => /* x",
        content: [diff(path, '/* x', "from '../old/library'")],
      }),
    ],
    [
      announce({ kind: 'edit', title: 'Preparing', rawInput: {} }),
      revise({ title: `Write ${path}`, rawInput: { path } }),
      ask(),
    ],
    [
      announce({ kind: 'edit', content: [diff(path)] }),
      ask({ kind: 'edit', title: 'Edit files', locations: [{ path }] }),
    ],
    [
      announce({ kind: 'edit', rawInput: { filePath: path, content: '/x'.repeat(200_000) } }),
      edit({ filepath: path, diff: `Index: ${path}\n${'='.repeat(67)}\n${unified(path, path)}` }, { title: path }),
    ],
  ];
  for (const frames of calls)
    expect((await play(...frames)).answers, JSON.stringify(frames).slice(0, 300)).toEqual(['allow']);
});

test('no preset approves an edit that names an outside or protected path, in any position', async () => {
  const cwd = linkedWorkspace();
  const play = await openPlayer({ permissions: 'edits', cwd });
  const forbidden = fc.constantFrom(
    ...[
      '/elsewhere/x',
      '../x',
      'src/../../x',
      `${cwd}-twin/x`,
      '~/.bashrc',
      'escape/x',
      '.git/config',
      'sub/.claude/x',
    ],
    ...['config/claude.json', 'scripts/check', 'shared-rules/a.rules', `${cwd}/.env`],
  );
  const name = fc.oneof(
    fc.constantFrom('target', 'to', 'source', 'new_path', 'body', 'x'),
    fc.stringMatching(/^q[a-z_]{0,8}$/),
  );
  const nest = fc.array(fc.oneof(name, fc.constant(undefined)), { maxLength: 3 });
  const inArguments: ((path: string) => unknown)[] = [
    (path) => path,
    (path) => `a.txt ${path}`,
    (path) => `a.txt\n${path}`,
    (path) => ({ [path]: { type: 'add' } }),
    (path) => JSON.stringify({ to: path }),
    (path) => envelope('*** Update File: a.txt', `*** Move to: ${path}`),
    (path) => envelope('*** Update File: a.txt', '+x', `  *** Delete File: ${path}`),
    (path) => unified('a/a.txt', `b/${path}`),
    (path) => `rename to ${path}\n${unified('a.txt', 'a.txt')}`,
  ];
  const inside = { path: 'a.txt' };
  const naming = fc.oneof(
    fc.tuple(forbidden, fc.constantFrom(...inArguments), name, nest).map(([path, place, key, keys]) => ({
      rawInput: {
        ...inside,
        [key]: keys.reduce((value, outer) => (outer ? { [outer]: value } : [value]), place(path)),
      },
    })),
    fc
      .tuple(forbidden, fc.nat(5))
      .map(
        ([path, choice]) =>
          [
            { locations: [{ path: 'a.txt' }, { path }] },
            { locations: [{ path: 'a.txt' }, { file: path }] },
            { content: [diff('a.txt'), diff(path)] },
            { content: [diff('a.txt'), diff(path, null)] },
            { content: [diff(path, 7, 7)] },
            { content: [{ type: 'content', content: { type: 'resource_link', name: 'x', uri: path } }] },
          ][choice],
      ),
  );
  const harmless = { kind: 'edit', title: 'Edit', rawInput: inside, locations: [inside], content: [text('Editing')] };
  const moments: ((named: object) => object[])[] = [
    (named) => [ask({ ...harmless, ...named })],
    (named) => [announce({ ...harmless, ...named }), ask()],
    (named) => [announce({ ...harmless, ...named }), ask(harmless)],
    (named) => [announce(harmless), revise(named), revise(harmless), ask(harmless)],
  ];

  for (const moment of moments) expect((await play(...moment({}))).answers).toEqual(['allow']);
  await fc.assert(
    fc.asyncProperty(naming, fc.constantFrom(...moments), async (named, moment) => {
      expect((await play(...moment(named))).answers).toEqual(['reject']);
    }),
    { seed: 20261, numRuns: 400 },
  );
});

test("'edits' denies a call whose title or text names an outside path", async () => {
  const play = await openPlayer({ permissions: 'edits' });
  expect((await play(edit({ path: 'a.txt' }, { title: 'Copy to /elsewhere/x' }))).answers).toEqual(['reject']);
  expect((await play(edit({ path: 'a.txt' }, { content: [text('Also writes ../x')] }))).answers).toEqual(['reject']);
});

const read = announce({ kind: 'read', title: 'Read a.txt', rawInput: { path: 'a.txt' } });

test.each([
  ['a new call with no kind reuses the ID of a read', [read, announce({ title: 'rm -r build' }), ask()]],
  ['the request gives a read another title and no kind', [read, ask({ title: 'rm -r build' })]],
  ['an update gives a read other arguments and no kind', [read, revise({ rawInput: { line: 'rm -r build' } }), ask()]],
  ['the kind cannot be read', [read, ask({ kind: 'shell' })]],
  ['a command is later called a read', [announce({ kind: 'execute', title: 'rm -r build' }), ask({ kind: 'read' })]],
  ['a read carries a diff', [ask({ kind: 'read', content: [diff('a.txt')] })]],
  ['a read carried a diff', [announce({ kind: 'read', content: [diff('a.txt')] }), ask({ kind: 'read', content: [] })]],
  ['a read carries a broken diff', [ask({ kind: 'read', content: [diff('a.txt', null)] })]],
  ['a search has a command', [ask({ kind: 'search', rawInput: { command: 'rm -r build' } })]],
  ['a read has a command among its nested arguments', [ask({ kind: 'read', rawInput: { calls: [{ cmd: 'rm b' }] } })]],
  ['a read has a command in JSON text', [ask({ kind: 'read', rawInput: '{"command":"rm b"}' })]],
  ['a read carries a patch', [ask({ kind: 'read', rawInput: { input: envelope('*** Delete File: a.txt') } })]],
  ['a read carries new text', [ask({ kind: 'read', rawInput: { path: 'a.txt', new_string: 'b' } })]],
  ['a path starts with a variable', [edit({ path: '$TMPDIR/x' })]],
  ['an edit has a command', [edit({ path: 'a.txt', cmd: ['rm', 'b'] })]],
])('a preset approves nothing when %s', async (_case, frames) => {
  const play = await openPlayer({ permissions: 'edits' });
  expect((await play(read, ask())).answers).toEqual(['allow']);
  expect((await play(...frames)).answers).toEqual(['reject']);
});

test("a call that reuses the ID of a host tool's call is not taken for one", async () => {
  const configOptions = [
    {
      id: 'mode',
      name: 'Mode',
      type: 'select',
      currentValue: 'read-only',
      options: [{ value: 'read-only', name: 'R' }],
    },
  ];
  const script = { configOptions, initialize: { agentCapabilities: { mcpCapabilities: { http: true } } } };
  const play = await openPlayer(
    { like: 'codex', tools: { ping: { description: 'Pings', run: () => 'pong' } } },
    script,
  );
  const call = announce({
    kind: 'execute',
    rawInput: { server: 'host', tool: 'ping' },
    _meta: { is_mcp_tool_call: true },
  });

  expect((await play(call, ask({ kind: 'execute' }))).answers).toEqual(['allow']);
  expect((await play(call, ask({ kind: 'execute', rawInput: { command: 'rm -r .' } }))).answers).toEqual(['reject']);
});

test('a denial carries the command or the paths, whatever its title says', async () => {
  const play = await openPlayer({});
  const { denials } = await play(
    ask({ title: 'Run it', kind: 'execute', rawInput: { command: 'echo x > x.txt' } }),
    ask({ toolCallId: 'u', title: 'editor', kind: 'edit', rawInput: { path: '/elsewhere/x', new_text: 'a/b' } }),
  );
  expect(denials).toEqual([
    { title: 'Run it', toolKind: 'execute', command: 'echo x > x.txt' },
    { title: 'editor', toolKind: 'edit', paths: ['/elsewhere/x'] },
  ]);
});

test("'edits' denies the hooks and settings that git's configuration names, and says why", async () => {
  const hooksAt = (path: string) => `[core]\n\thooksPath = ${path}\n`;
  const root = writeFiles(temporaryFolder(), {
    '.git/config': `${hooksAt('app/.husky/_')}[include]\npath = ../app/shared.cfg\n`,
    'app/nested/.git/config': hooksAt('checks'),
    'app/.husky/_/h': '',
    'home/.gitconfig': hooksAt('my-hooks'),
  });
  const cwd = join(root, 'app');
  symlinkSync('../linked.sh', join(cwd, '.husky/pre-push'));
  vi.stubEnv('HOME', join(root, 'home'));
  onTestFinished(() => void vi.unstubAllEnvs());
  const play = await openPlayer({ permissions: 'edits', cwd });
  for (const path of ['.husky/pre-commit', 'shared.cfg', 'linked.sh', 'nested/checks/x', 'nested/my-hooks/x'])
    expect((await play(edit({ path }))).denials).toMatchObject([{ reason: expect.stringContaining(path) }]);
  expect((await play(edit({ path: 'checks/x' }))).answers).toEqual(['allow']);
});

test("'edits' judges streamed arguments whole", async () => {
  const cwd = linkedWorkspace();
  const play = await openPlayer({ permissions: 'edits', cwd });
  const stream = (path: string) => [
    announce({ kind: 'edit' }),
    ...[...path].map((_, index) => {
      const start = path.slice(0, index + 1);
      return revise({ rawInput: { path: start }, locations: [{ path: start }], content: [diff(start, start)] });
    }),
    ask(),
  ];
  expect((await play(...stream(join(cwd, '.gitignore')))).answers).toEqual(['allow']);
  expect((await play(...stream(join(cwd, '.git/config')))).answers).toEqual(['reject']);
});
