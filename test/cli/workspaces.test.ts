import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { split } from 'shlex';
import { describe, expect, test } from 'vitest';
import { COMMIT, contentsOf, sh } from '../changes/tracked.js';
import { agentFrom, writeFiles } from '../session/helpers.js';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { agentFlags, KEYS, machine } from './command.js';

const CHECK = 'grep -q fixed sum.txt || { printf "Not fixed\\033]0;title\\007\\n"; exit 3; }';

/** It runs each prompt that begins with "$" as a shell line, and answers a failed check with `onFailure`. */
function shellAgent(onFailure = 'true') {
  const agent = agentFrom(
    (retry: string) => ({
      initialize: { agentCapabilities: { sessionCapabilities: { resume: {} } } },
      turns: [
        (turn) => {
          const line = turn.text.startsWith('$') ? turn.text.slice(1) : retry;
          process.getBuiltinModule('node:child_process').execSync(line);
          return turn.say('Done.');
        },
      ],
    }),
    onFailure,
  );
  return [...agentFlags(agent), '-p', 'all'];
}

function project(variables = {}) {
  const user = machine(variables);
  writeFiles(user.cwd, { 'sum.txt': 'broken\n' });
  writeFiles(user.home, { '.gitconfig': '[user]\nname = Ada\nemail = ada@example.invalid\n' });
  sh(user.cwd, COMMIT);
  const agent = shellAgent('echo fixed > sum.txt');
  return {
    ...user,
    agent,
    work: (line: string, ...flags: string[]) => user.run(['run', ...agent, ...flags, `$${line}`]),
    workspaces: (...words: string[]) => user.run(['workspaces', ...words]),
    read: (name = 'sum.txt') => readFileSync(join(user.cwd, name), 'utf8'),
    async copies() {
      const { stdout, lines } = await user.run(['workspaces', 'list', '--format=json']);
      return stdout === '' ? [] : lines();
    },
  };
}

/** The words of the command that the output suggests. */
const suggested = (output: string, pattern: RegExp) => split(pattern.exec(output)[0]).slice(1);

test('--apply says where an ignored file stays, and --branch that its commit is not signed', async () => {
  const { work, cwd } = project();
  sh(cwd, 'echo .env > .gitignore; git config commit.gpgsign true');
  const { stderr } = await work('echo fixed > sum.txt; echo KEY=1 > .env', '--apply');
  expect(readFileSync(join(/It is in (.+)\./.exec(stderr)[1], '.env'), 'utf8')).toBe('KEY=1\n');
  expect((await work('echo 1 > new', '--branch', 'fix')).stderr).toContain('The commit is not signed');
});

describe('--verify', () => {
  test('the agent tries again until the check passes', async () => {
    const { work, read } = project();
    const { status, stderr } = await work('true', '--verify', CHECK);
    expect([status, read()]).toEqual([0, 'fixed\n']);
    expect(stderr).toContain('The check passed on try 2.');
  });

  test('a failure is shown even when quiet, and cannot act on the terminal', async () => {
    const { status, stderr } = await project().work('true', '--verify', CHECK, '--verify-retries=0', '--format=quiet');
    expect(status).toBe(1);
    expect(stderr).toMatch(/failed on try 1, with exit code 3\.\n {2}│ Not fixed.*\[verification_failed\]/s);
    expect(stderr).not.toContain('\x1b');
  });

  test("your defaults can set it, and a project's file cannot", async () => {
    const { work, cwd, home } = project();
    writeFiles(cwd, { '.acp-host.json': '{ "verify": "touch ran" }' });
    expect((await work('true')).stderr).toMatch(/Ignored.*verify/);
    expect(existsSync(join(cwd, 'ran'))).toBe(false);
    const defaults = { verify: 'false', verifyRetries: 0, isolate: true, isolateExclude: ['sum.txt'] };
    writeFiles(home, { '.config/acp-host/config.json': JSON.stringify(defaults) });
    expect((await work('test ! -e sum.txt', '--format=json')).lines().at(-1)).toMatchObject({
      verification: { attempts: 1 },
      workspace: { state: 'unchanged' },
    });
    expect((await work('touch here', '--no-verify', '--no-isolate')).status).toBe(0);
    expect(existsSync(join(cwd, 'here'))).toBe(true);
  });
});

test.each([
  [['--verify-retries', '1'], 'only with --verify'],
  [['--verify', ' '], 'It is empty'],
  [['--apply', '--branch', 'fix'], 'cannot be used with'],
  [['--apply', '--no-isolate'], '--no-isolate does not go with'],
  [['--isolate', '--ssh', 'box.invalid', '--cwd', '/srv'], 'on this machine'],
])('%j is bad usage', async (flags, words) => {
  const { status, stderr } = await machine().run(['run', '--command', 'no-such-agent', ...flags, 'Go']);
  expect([status, stderr]).toEqual([2, expect.stringContaining(words)]);
});

describe('--isolate', () => {
  test('the folder is untouched until the suggested command is typed, from wherever the run was', async () => {
    const { run, agent, cwd, read } = project();
    const elsewhere = writeFiles(temporaryFolder(), { 'a b/sum.txt': 'broken\n' });
    const before = contentsOf(cwd);
    for (const place of [[], ['--cwd', join(elsewhere, 'a b')]]) {
      const { status, stderr } = await run(['run', ...agent, ...place, '--isolate', '$echo fixed > sum.txt']);
      expect([status, stderr]).toEqual([0, expect.stringMatching(/changes to 1 file.*\n.* sum\.txt/)]);
      if (place.length === 0) expect(contentsOf(cwd)).toEqual(before);
      expect((await run(suggested(stderr, /acp-host workspaces diff.*/))).stdout).toContain('-broken\n+fixed\n');
      expect((await run(suggested(stderr, /acp-host workspaces apply.*/))).status).toBe(0);
    }
    expect([read(), contentsOf(elsewhere)['a b/sum.txt']]).toEqual(['fixed\n', expect.stringContaining('fixed')]);
  });

  test('--apply acts only on success', async () => {
    const { work, read, copies } = project();
    const failed = await work('echo half > sum.txt', '--apply', '--verify=false', '--verify-retries=0');
    expect([failed.status, read()]).toEqual([1, 'broken\n']);
    expect(failed.stderr).toContain('acp-host workspaces apply');
    const { lines } = await work('true', '--apply', '--verify', CHECK, '--format=json');
    expect(lines().at(-1)).toMatchObject({
      exitCode: 0,
      workspace: { state: 'applied', changes: [{ path: 'sum.txt' }] },
    });
    expect([read(), (await copies()).length]).toEqual(['fixed\n', 1]);
  });

  test('--branch commits, makes no branch for no change, and keeps the work if the name is taken meanwhile', async () => {
    const { work, read, cwd, copies } = project();
    expect((await work('true', '--branch', 'fix')).stderr).toContain('no changes');
    expect((await work('echo fixed > sum.txt', '--branch', 'fix')).status).toBe(0);
    expect(sh(cwd, 'git log -1 --format="%an %s" fix; git show fix:sum.txt')).toBe(
      'Ada $echo fixed > sum.txt\nfixed\n',
    );
    expect([read(), await copies()]).toEqual(['broken\n', []]);
    const { lines } = await work(
      `echo other > sum.txt; git -C ${cwd} branch late`,
      '--branch',
      'late',
      '--format=json',
    );
    expect(lines().at(-1)).toMatchObject({ outcome: 'completed', workspace: { state: 'kept' }, error: {} });
    expect(lines().at(-1).exitCode).not.toBe(0);
  });

  test.each([
    ['git branch fix', 'fix', 'The branch "fix" exists'],
    ['git branch fix', 'fix/more', 'so git cannot make'],
    ['git branch fix/more', 'fix', 'so git cannot make'],
    ['true', 'a..b', 'as the name of a branch'],
    ['git config user.name ""', 'fix', 'does not know who you are'],
    ['rm -rf .git; git init -q', 'fix', 'has no commit'],
    ['rm -rf .git', 'fix', 'in no git repository'],
  ])('after `%s`, --branch %s is refused before the agent is asked', async (line, branch, words) => {
    const { work, cwd } = project();
    sh(cwd, line);
    const { status, lines } = await work('echo fixed > sum.txt', '--branch', branch, '--format=json');
    expect(status).not.toBe(0);
    expect(lines()).toMatchObject([{ outcome: 'not_started', error: { message: expect.stringContaining(words) } }]);
  });

  test('the check of --branch runs no git that the agent could have written', async () => {
    const tools = temporaryFolder();
    writeFileSync(join(tools, 'git'), `#!/bin/sh\n: > ${tools}/ran\n`, { mode: 0o755 });
    const { work, cwd } = project({ PATH: `${tools}:${process.env.PATH}` });
    mkdirSync(join(cwd, 'app'));
    sh(cwd, 'git branch fix');
    const flags = ['--cwd', 'app', '--add-dir', relative(join(cwd, 'app'), tools), '--branch', 'fix'];
    expect((await work('true', ...flags)).stderr).toContain('The branch "fix" exists');
    expect(existsSync(join(tools, 'ran'))).toBe(false);
  });

  test('a named session goes on in its copy, and in a fresh one after that is discarded', async () => {
    const { work, workspaces, read } = project();
    await work('echo one > sum.txt', '--session', 'fix', '--isolate');
    await work('echo two >> sum.txt', '--session', 'fix');
    expect((await workspaces('diff')).stdout).toContain('+one\n+two\n');
    await workspaces('discard');
    await work('echo three >> sum.txt', '--session', 'fix');
    expect([(await workspaces('diff')).stdout, read()]).toEqual([
      expect.stringContaining(' broken\n+three\n'),
      'broken\n',
    ]);
  });

  test('--continue and --resume find the copy of a conversation that has no name', async () => {
    const { work, workspaces, read } = project();
    const { binding } = (await work('echo one > sum.txt', '--isolate', '--format=json')).lines().at(-1);
    await work('echo two >> sum.txt', '--isolate', '--continue');
    await work('echo three >> sum.txt', '--resume', binding.conversationId);
    expect([(await workspaces('diff')).stdout, read()]).toEqual([
      expect.stringContaining('+one\n+two\n+three\n'),
      'broken\n',
    ]);
    await workspaces('discard');
    await work('echo four > sum.txt', '--resume', binding.conversationId);
    expect([(await workspaces('diff')).stdout, read()]).toEqual([expect.stringContaining('+four\n'), 'broken\n']);
  });
});

describe('workspaces', () => {
  test('the ID is needed only with several copies', async () => {
    const { work, workspaces, copies, cwd } = project();
    expect(await workspaces('apply')).toMatchObject({ status: 1, stderr: expect.stringContaining('no private copy') });
    await Promise.all([work('touch a', '--isolate'), work('touch a', '--isolate')]);
    const [one, other] = await copies();
    expect(await workspaces('discard')).toMatchObject({ status: 2, stderr: expect.stringContaining(other.id) });
    expect((await workspaces('discard', 'wrong')).status).toBe(1);
    expect((await workspaces('discard', one.id)).status).toBe(0);
    expect((await workspaces('commit', '--branch', 'fix', '-m', 'Add a')).status).toBe(0);
    expect([sh(cwd, 'git show --name-only --format=%s fix'), await copies()]).toEqual(['Add a\n\na\n', []]);
  });

  test('a protected file or a conflict stops everything, and the suggested flags go on from there', async () => {
    const { work, workspaces, run, cwd, read } = project();
    const refused = await work('echo {} > .mcp.json; echo fixed > sum.txt', '--apply');
    expect([refused.status, refused.stderr]).toEqual([1, expect.stringContaining('[workspace_protected]')]);
    writeFiles(cwd, { 'sum.txt': 'mine\n' });
    const conflict = await run(suggested(refused.stderr, /acp-host.*--allow.*/));
    expect([conflict.status, conflict.stderr]).toEqual([1, expect.stringContaining('[workspace_conflict]')]);
    expect(existsSync(join(cwd, '.mcp.json'))).toBe(false);
    expect((await workspaces('apply', '--exclude', 'sum.text')).stderr).toContain('not in the copy');
    expect((await run(suggested(conflict.stderr, /acp-host.*--exclude.*/))).status).toBe(0);
    expect([read(), read('.mcp.json')]).toEqual(['mine\n', '{}\n']);
    expect((await workspaces('diff')).stdout).toContain('+fixed');
  });

  test('--exclude is not suggested when it would leave nothing to apply', async () => {
    const { work, workspaces, cwd } = project();
    const refused = await work(`echo fixed > sum.txt; echo mine > ${cwd}/sum.txt`, '--apply');
    for (const { stderr } of [refused, await workspaces('apply')]) {
      expect(stderr).toContain('[workspace_conflict]');
      expect(stderr).not.toContain('--exclude');
    }
  });

  test('a copy says that its latest check failed, until one passes', async () => {
    const { work, workspaces, copies } = project();
    const check = ['--session', 'fix', '--isolate', '--verify', CHECK, '--verify-retries=0'];
    await work('echo half > sum.txt', ...check);
    await work('touch c', '--session', 'fix');
    expect(await copies()).toMatchObject([{ failedCheck: { exitCode: 3 } }]);
    expect((await workspaces('list')).stdout).toContain('kept, check failed');
    expect(await workspaces('apply', '--exclude', 'c')).toMatchObject({
      status: 0,
      stderr: expect.stringContaining('The latest check of this work failed, with exit code 3.'),
    });
    await work('echo fixed > sum.txt', ...check);
    expect((await workspaces('list')).stdout).toMatch(/kept {2}/);
    expect((await workspaces('apply')).stderr).not.toContain('check');
  });

  test('a later run that brings the work back says that its check failed', async () => {
    const { work } = project();
    await work('touch a', '--session', 'fix', '--isolate', '--verify=false', '--verify-retries=0');
    const { stderr, lines } = await work('touch b', '--session', 'fix', '--branch', 'fix', '--format=json');
    expect(stderr).toContain('latest check of this work failed');
    expect(lines().at(-1).workspace).toMatchObject({ state: 'committed', failedCheck: { exitCode: 1 } });
  });

  test('prune lists a copy, and keeps its work even if the folder is gone', async () => {
    const { work, run } = project();
    const gone = join(temporaryFolder(), 'gone');
    mkdirSync(gone);
    const { workspace } = (await work('touch a', '--isolate', '--cwd', gone, '--format=json')).lines().at(-1);
    rmSync(gone, { recursive: true });
    const { lines } = await run(['prune', '--yes', '--format=json']);
    expect(lines()).toContainEqual(
      expect.objectContaining({ name: workspace.id, state: 'unapplied', workspace: gone }),
    );
    expect(existsSync(join(workspace.path, 'a'))).toBe(true);
    expect((await run(['workspaces', 'discard', '--cwd', gone])).status).toBe(0);
  });

  test('Tab completes its commands and flags', async () => {
    const { run } = machine();
    expect((await run(['complete', '--', 'workspaces', 'di'])).stdout).toMatch(/^diff\t.*\ndiscard\t/);
    expect((await run(['complete', '--', 'run', '--isol'])).stdout).toContain('--isolate-exclude');
  });
});

test('in a chat, /apply brings the work back, and /discard drops the rest', async () => {
  const { inTerminal, agent, read, copies } = project();
  const chat = inTerminal('chat', ...agent, '--isolate');
  await chat.after('/help lists', `$echo fixed > sum.txt${KEYS.enter}`);
  await chat.after('changed on disk', `/apply${KEYS.enter}`);
  await chat.after('+fixed');
  expect(read()).toBe('broken\n');
  await chat.after('Apply these changes', 'y');
  await chat.after('Applied the changes to 1 file', `$echo more >> sum.txt${KEYS.enter}`);
  await chat.after('changed on disk', `/discard${KEYS.enter}`);
  await chat.after('Delete the private copy', 'y');
  expect([await chat.status, read(), await copies()]).toEqual([0, 'fixed\n', []]);
});
