import { execFileSync } from 'node:child_process';
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { networkInterfaces, tmpdir } from 'node:os';
import { delimiter, dirname, join, relative, resolve } from 'node:path';
import { type Reply, startModel } from './model.js';
import { linkOlder } from './older.js';
import type { Recipe } from './recipe.js';
import { type AgentName, recipes } from './recipes/index.js';
import type { Step, ToolCall, ToolStep } from './steps.js';
import { shareUnpacked } from './unpacked.js';

export { type AgentName, recipes, type Step };
export const agentNames = Object.keys(recipes) as AgentName[];
export type Lab = Awaited<ReturnType<typeof startLab>>;

/**
 * Sets up one real agent with a scripted model, a throw-away HOME and an empty git repository, in which some
 * agents ask less. It starts no agent: give `env` and `cwd` to whatever does.
 * The agent's permission settings are its defaults. `older` names a package of `../older` to run in its place.
 */
export async function startLab(agent: AgentName, { signedIn = true, older = '' } = {}) {
  refuseOpenNetwork();
  const recipe: Recipe = recipes[agent];
  const model = await startModel(recipe.isSideRequest);
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'acp-lab-')));
  const home = join(root, 'home');
  const cwd = join(root, 'project');
  const tmp = join(root, 'tmp');
  for (const folder of [home, cwd, tmp]) mkdirSync(folder);
  writeFiles(home, recipe.files(model.url, signedIn, cwd));

  const bin = resolve(import.meta.dirname, '../node_modules/.bin');
  const env: Record<string, string> = {
    HOME: home,
    TMPDIR: tmp,
    PATH: [...(older ? [linkOlder(older, root)] : []), bin, dirname(process.execPath), '/usr/bin', '/bin'].join(
      delimiter,
    ),
    SHELL: '/bin/bash',
    LANG: 'C.UTF-8',
    DO_NOT_TRACK: '1',
    npm_config_offline: 'true',
    npm_config_update_notifier: 'false',
    ...recipe.env(model.url, home, signedIn),
    ...(signedIn && recipe.credentials),
  };

  if (recipe.unpacks) shareUnpacked(older || agent, recipe.unpacks, env);

  const git = (...args: string[]) => execFileSync('git', args, { cwd, env, encoding: 'utf8' });
  git('init', '--quiet', '--initial-branch=main');
  const author = ['-c', 'user.name=Lab', '-c', 'user.email=lab@example.invalid'];
  git(...author, 'commit', '--quiet', '--allow-empty', '-m', 'Start');

  async function close() {
    await model.close();
    rmSync(root, { recursive: true, force: true, maxRetries: 3 });
  }

  return {
    agent,
    /** Holds `cwd` and `home`. */
    root,
    modelUrl: model.url,
    cwd,
    home,
    env,
    /** What the agent has sent the model since the last `script`. */
    requests: model.requests,
    /** Sets the model's next replies, one step a request, in place of any that are left. */
    script: (...steps: Step[]) => model.script(steps.map((step) => (body) => toReply(step, body, recipe, cwd))),
    git,
    /** The workspace's files, by relative path. Git's own are left out. */
    files: () => readFiles(cwd),
    /** The command lines of the live processes whose working folder is in this lab. */
    processes: () => processesIn(root),
    close,
    [Symbol.asyncDispose]: close,
  };
}

/** Writes text as it is, and objects as JSON. */
export function writeFiles(folder: string, files: Record<string, string | object>) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), typeof content === 'string' ? content : JSON.stringify(content));
  }
}

function refuseOpenNetwork() {
  const addresses = Object.values(networkInterfaces()).flat();
  if (addresses.some((address) => !address?.internal)) {
    throw new Error('Real agents run only where there is no network but loopback. Use `npm run test:agents`.');
  }
}

function toReply(step: Step, body: string, recipe: Recipe, cwd: string): Reply {
  if (typeof step === 'function') return toReply(step(body), body, recipe, cwd);
  if ('say' in step || 'stall' in step || 'status' in step) return step;
  const calls = toCalls(step, recipe, cwd);
  if (!calls) throw new Error(`This agent has no tool for the step ${JSON.stringify(step)}.`);
  return { calls: [calls].flat() };
}

function toCalls(step: ToolStep, recipe: Recipe, cwd: string): ToolCall | ToolCall[] | undefined {
  if ('write' in step) return recipe.write(resolve(cwd, step.write), step.content);
  if ('read' in step) return recipe.read(resolve(cwd, step.read));
  if ('run' in step) return recipe.run(step.run, step.sandboxed ?? false);
  if ('plan' in step) return recipe.plan?.(step.plan);
  if ('mcp' in step) return recipe.mcp?.(step.server, step.mcp, step.input);
  if ('ask' in step) return recipe.ask?.(step.ask, step.choices);
  if ('subagent' in step) return recipe.subagent?.(step.subagent);
  return { name: step.call, input: step.input };
}

function readFiles(folder: string): Record<string, string> {
  const paths = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((path) => !path.startsWith(join(folder, '.git/')));
  return Object.fromEntries(paths.map((path) => [relative(folder, path), readFileSync(path, 'utf8')]));
}

function processesIn(folder: string) {
  return readdirSync('/proc').flatMap((pid) => {
    try {
      if (!/^\d+$/.test(pid) || !readlinkSync(`/proc/${pid}/cwd`).startsWith(folder)) return [];
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ').trim();
    } catch {
      return []; // It has just ended, or is another user's.
    }
  });
}
