// The same commands run with and without the sandbox, on the same fixtures, and must give the same results.
import { execFileSync } from 'node:child_process';
import { chmodSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { writeFiles } from '../../session/helpers.js';
import { createLab } from './lab.js';

const PNPM = join(import.meta.dirname, '../../../node_modules/pnpm');
const DATES = { GIT_AUTHOR_DATE: '2020-01-01T00:00Z', GIT_COMMITTER_DATE: '2020-01-01T00:00Z' };
const PACK = `for name in one two; do
  mkdir -p vendor/package && echo "{\\"name\\":\\"$name\\",\\"version\\":\\"1.0.0\\"}" > vendor/package/package.json
  echo "module.exports = '$name'" > vendor/package/index.js && tar -C vendor -czf vendor/$name.tgz package
done; echo '{"name":"app","scripts":{"test":"node -p \\"require(process.argv[1])\\""}}' > package.json`;

/** `before` runs outside, as the user's earlier work. `after` does too, as their next. */
async function expectSameResults({ before, commands, after = 'ls -A' }) {
  async function play(sandbox) {
    const lab = createLab();
    const pnpmHome = join(lab.home, '.local/share/pnpm');
    writeFiles(lab.home, {
      '.gitconfig': '[user]\nname = A\nemail = a@example.invalid\n[init]\ndefaultBranch = trunk\n[rebase]\nautoStash',
      '.local/share/pnpm/pnpm': `#!/bin/sh\nexec node ${realpathSync(PNPM)}/bin/pnpm.cjs "$@"`,
    });
    chmodSync(join(pnpmHome, 'pnpm'), 0o755);
    const env = { ...lab.env, ...DATES, PATH: `${pnpmHome}:${lab.env.PATH}`, npm_config_offline: 'true' };
    const runOutside = (script) => execFileSync('sh', ['-ec', script], { cwd: lab.cwd, env, stdio: 'pipe' }).toString();
    runOutside(before);
    const { run, session } = await lab.open({ env, sandbox: sandbox && { read: [PNPM] } });
    const results = [];
    for (const command of commands) {
      const { status, output } = await run(command);
      expect(status, `${command}\n${output}`).toBe(0);
      results.push(`${command}\n${output}`);
    }
    await session.close();
    return [...results, runOutside(after)].join('\n').replaceAll(lab.root, '');
  }
  const outside = await play(false);
  expect(await play(true)).toBe(outside);
}

test('git', { timeout: 60_000 }, () =>
  expectSameResults({
    before: `git init -q ../library; git -C ../library commit -q --allow-empty -m Library
      git init -q; git -c protocol.file.allow=always submodule add -q ../library sub; git add -A; git commit -qm Start
      git worktree add -q ../second; echo staged > ../second/b; git -C ../second add b`,
    commands: [
      'echo b >> a.txt && touch new && git stash -u && git stash pop',
      'git switch -c topic && git add new && git commit -m New',
      'git rebase --force-rebase trunk && git status --short',
      'git submodule update && git submodule status && git submodule foreach git gc -q',
      'git -C sub commit --allow-empty -m More && git commit -am Sub',
      'git -C sub checkout -q HEAD~ && git submodule update && git status --short',
      'git worktree add near && git worktree remove near && git worktree add gone && rm -r gone',
      'git worktree prune -v && git worktree list --porcelain',
      'git gc -q --prune=now && git maintenance run --task=gc --task=commit-graph --task=pack-refs && git fsck',
      'git config --global color.ui never && git config color.ui && git config user.name',
      'git init -q /tmp/$$ && git -C /tmp/$$ branch --show-current && rm -r /tmp/$$',
    ],
    after: 'git log --all --oneline; git status --short; git -C ../second show :b; ls -A',
  }),
);

test('npm', { timeout: 60_000 }, () =>
  expectSameResults({
    before: PACK,
    commands: ['npm install --silent --no-audit ./vendor/one.tgz', 'npm test --silent one'],
    after: 'cat package.json; ls -A . node_modules',
  }),
);

test.for(['true', 'pnpm add ./vendor/one.tgz'])('pnpm, after %s outside', { timeout: 60_000 }, (earlier) =>
  expectSameResults({
    before: `${PACK}; ${earlier}`,
    commands: ['pnpm add ./vendor/two.tgz > /tmp/$$ || cat /tmp/$$; rm /tmp/$$', `node -p "require('two')"`],
    after: 'pnpm remove --silent two; cat package.json; ls -A',
  }),
);

test('a Python virtual environment', { timeout: 60_000 }, () =>
  expectSameResults({
    before: 'python3 -m venv --without-pip .venv',
    commands: [
      'python3 -m venv --without-pip fresh',
      'for site in .venv/lib/*/site-packages fresh/lib/*/site-packages; do echo "print(1)" > $site/tool.py; done',
      '. .venv/bin/activate && python -m tool',
    ],
    after: 'fresh/bin/python -m tool; ls -A',
  }),
);
