import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { listWorkspaces, openSession } from 'acp-host';
import { expect, onTestFinished } from 'vitest';
import { sh } from '../changes/tracked.js';
import { agentFrom } from '../session/helpers.js';

/** Gives the rest of a shell script a git with a name, which may use submodules from local folders. */
export const GIT = `git() { command git -c user.name=T -c user.email=t@example.invalid -c protocol.file.allow=always -c init.defaultBranch=main "$@"; }\n`;
export const REPOSITORY = 'git init -q; echo one > a.txt; git add -A; git commit -qm start';

/** An agent that runs each prompt as a shell script, or asks for the tool call that a JSON prompt describes. */
const shellAgent = () =>
  agentFrom(() => ({
    initialize: {
      agentCapabilities: { mcpCapabilities: { http: true }, sessionCapabilities: { resume: {}, fork: {} } },
    },
    handlers: { 'session/fork': () => ({ sessionId: 'fork' }) },
    turns: [
      async (turn) => {
        const { text } = turn.prompt.findLast(({ type }) => type === 'text');
        if (text.startsWith('{')) return turn.say(await turn.ask(JSON.parse(text)));
        if (text === 'Show') return turn.say(JSON.stringify(turn.prompt));
        const { execFileSync } = process.getBuiltinModule('node:child_process');
        await turn.say(`${execFileSync('sh', ['-ec', text])}` || 'Done');
      },
    ],
  }));

/** A project made by `script`, in a folder that also has the store of copies. */
export function projectFrom(script: string, path = 'project') {
  const base = realpathSync(mkdtempSync(join(tmpdir(), 'acp-host-')));
  const store = join(base, 'state/acp-host/workspaces');
  const stored = () => readdirSync(store);
  for (const folder of [store, join(base, 'project')]) mkdirSync(folder, { recursive: true });
  onTestFinished(async () => {
    await expect.poll(() => stored().filter((name) => name.startsWith('.'))).toEqual([]);
    execFileSync('chmod', ['-R', 'u+rwX', base]);
    rmSync(base, { recursive: true });
  });
  sh(join(base, 'project'), GIT + script);
  const env = { XDG_STATE_HOME: join(base, 'state') };
  const cwd = join(base, path);
  const options = { agent: shellAgent(), cwd, env, permissions: 'all', isolate: true } as const;

  async function open(more = {}) {
    const session = await openSession({ ...options, ...more });
    onTestFinished(() => session.close());
    async function run(work: string) {
      const result = await session.prompt(GIT + work).result;
      expect(result.outcome, work).toBe('completed');
      return result.text;
    }
    return { session, workspace: session.workspace, run };
  }
  return { base, cwd, store, stored, options, open, list: () => listWorkspaces({ cwd, env }) };
}
