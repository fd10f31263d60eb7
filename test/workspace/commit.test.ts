import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { COMMIT_ALL, copyOf, listOf, projectMadeBy, REPOSITORY } from './copied-project.js';
import { treeOf } from './working-session.js';

const NUMBERS = `${REPOSITORY}; seq 9 > a; seq 5 > b; ${COMMIT_ALL}`;
const FIX = { branch: 'bot/fix', message: 'Fix ü' };
const withoutHistory = (project: string) =>
  Object.entries(treeOf(project)).filter(([path]) => !/^\.git\/(objects|(logs\/)?refs\/heads\/bot)\//.test(path));

test("the branch has only the agent's changes, as the user, and nothing else is touched or run", async () => {
  const project = projectMadeBy(`${NUMBERS}; sed -i s/9/nine/ a; git add a; echo mine > untracked`);
  const { way, agent, user } = await copyOf(project);
  agent('sed -i s/1/one/ a; rm b; echo c > :ç; chmod +x :ç; ln -s a l; echo "out" > .gitignore; echo 1 > out');
  agent('git config user.name Agent');
  const hook = '.git/hooks/reference-transaction';
  user(
    `printf '#!/bin/sh\\ntouch ${project}/ran' > ${hook}; chmod +x ${hook}; git config core.fsmonitor ${project}/${hook}`,
  );
  const before = withoutHistory(project);
  const result = await way.commit(FIX);
  expect(existsSync(join(project, 'ran'))).toBe(false);
  expect(withoutHistory(project)).toEqual(before);
  expect(listOf(result)).toEqual(['created .gitignore', 'created :ç', 'modified a', 'deleted b', 'created l']);
  expect(user('git show bot/fix:a | xargs')).toBe('one 2 3 4 5 6 7 8 9\n');
  expect(user('git ls-tree bot/fix | cut -c1-6 | xargs')).toBe('100644 100755 100644 120000\n');
  expect(user('git log -1 --format="%H %P %an %ce %s" bot/fix; git fsck --strict')).toBe(
    `${result.commit} ${user('git rev-parse HEAD').trim()} User user@example.invalid Fix ü\n`,
  );
  await expect(way.commit(FIX)).rejects.toMatchObject({ code: 'workspace_branch_exists' });
  expect(await way.hasPendingChanges()).toBe(true);
  agent('rm out');
  expect(await way.hasPendingChanges()).toBe(false);
});

test('a commit from a sub-folder follows an apply that the user committed', async () => {
  const top = projectMadeBy(`${REPOSITORY}; mkdir app; seq 9 > app/a; echo 1 > other; ${COMMIT_ALL}`);
  const { way, agent, user } = await copyOf(top, { inside: 'app' });
  agent('sed -i s/1/one/ a; echo 1 > new');
  await way.apply();
  user('git commit -qam applied');
  agent('sed -i s/one/uno/ a');
  expect(listOf(await way.commit(FIX))).toEqual(['modified a', 'created new']);
  expect(user('git show bot/fix:app/a | head -1; git show bot/fix:other')).toBe('uno\n1\n');
});

test.each(['git config core.autocrlf true', 'echo "* text eol=crlf" > .gitattributes'])(
  'line endings follow the rules: %s',
  async (rule) => {
    const { way, agent, user } = await copyOf(
      projectMadeBy(`${REPOSITORY}; ${rule}; printf '1\\r\\n' > a; ${COMMIT_ALL}`),
    );
    agent("printf '2\\r\\n' | tee -a a new");
    await way.commit(FIX);
    expect(user('git show bot/fix:a bot/fix:new')).toBe('1\n2\n2\n');
  },
);

const FILTER = 'echo "a filter=x" > .gitattributes; git add -A; git commit -qm x; git config filter.x.clean false';
const SUBMODULE = `mkdir sub; (cd sub; ${NUMBERS}); ${COMMIT_ALL}`;

test.each([
  ['no repository', 'rm -rf .git', 'echo 1 >> a', 'workspace_commit_refused', []],
  ['no first commit', 'git checkout -q --orphan none', 'echo 1 >> a', 'workspace_commit_refused', []],
  ['a filter', FILTER, 'echo 1 >> a', 'workspace_commit_refused', ['a']],
  [
    'a filter that is not committed yet',
    'echo "a filter=x" > .gitattributes; git config filter.x.clean false',
    'echo 1 >> a',
    'workspace_commit_refused',
    ['a'],
  ],
  ['a filter that only HEAD names', `${FILTER}; rm .gitattributes`, 'echo 1 >> a', 'workspace_commit_refused', ['a']],
  ['a submodule', SUBMODULE, 'echo 1 >> sub/a', 'workspace_commit_refused', ['sub/a']],
  [
    'a name that git does not take',
    '',
    'mkdir git~1; echo 1 > git~1/config',
    'workspace_commit_refused',
    ['git~1/config'],
  ],
  ['an untracked file', 'echo mine > u', 'echo 1 >> u', 'workspace_conflict', ['u']],
  ['a folder where HEAD has a file', 'rm b', 'mkdir b; echo 1 > b/c', 'workspace_conflict', ['b/c']],
  ['a branch in the way', 'git branch bot', 'echo 1 >> a', 'workspace_branch_exists', []],
  ['no changes', '', '', 'nothing_to_commit', undefined],
])('a commit is refused with %s', async (_, setUp, work, code, paths) => {
  const { way, agent, layout } = await copyOf(projectMadeBy(`${NUMBERS}\n${setUp}`));
  agent(work);
  await expect(way.commit(FIX)).rejects.toMatchObject({ code, ...(paths && { paths }) });
  expect(existsSync(join(layout.project, '.git/refs/heads/bot/fix'))).toBe(false);
});

test.each(['-f', 'a..b', 'HEAD', 'a b', ''])('%j is no name for a branch', async (branch) => {
  const { way } = await copyOf(projectMadeBy(NUMBERS));
  await expect(way.commit({ ...FIX, branch })).rejects.toMatchObject({ code: 'invalid_options' });
});

test.for([
  ['yes', ['commit_unsigned']],
  ['off', []],
] as const)('with commit.gpgsign %s, the warnings are %j', async ([value, codes]) => {
  const { way, agent } = await copyOf(
    projectMadeBy(`${REPOSITORY}; ${COMMIT_ALL}; git config commit.gpgsign ${value}`),
  );
  agent('echo 1 > new');
  expect((await way.commit(FIX)).warnings.map(({ code }) => code)).toEqual(codes);
});
