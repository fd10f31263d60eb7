// The part of `npm run test:package` that bundles a host with plain esbuild, and runs it with no file beside it.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';

const VARIANTS = ['esm', 'cjs'].flatMap((format) => [false, true].map((minify) => ({ format, minify })));
const TURN_TIMEOUT_MS = 60_000;
const CLEANUP_TIMEOUT_MS = 15_000;

/** `project` is a folder in which acp-host is installed. */
export async function checkBundles(project, entryPoints) {
  cpSync(fileURLToPath(new URL('bundled-host', import.meta.url)), project, { recursive: true });
  for (const variant of VARIANTS) {
    const folder = mkdtempSync(join(tmpdir(), 'acp-host-bundle-'));
    try {
      for (const name of entryPoints) {
        const file = bundle(`export * from '${name}';`, project, folder, variant);
        execFileSync(process.execPath, [file], { cwd: folder });
      }
      await runAndKill(bundle(readFileSync(join(project, 'host.mjs')), project, folder, variant), project);
    } finally {
      rmSync(folder, { recursive: true });
    }
  }
}

function bundle(contents, project, folder, { format, minify }) {
  const outfile = join(folder, format === 'esm' ? 'bundle.mjs' : 'bundle.cjs');
  const stdin = { contents, resolveDir: project };
  buildSync({ stdin, outfile, bundle: true, platform: 'node', format, minify });
  // These two also find the faults in code that loads only on first use, such as the unpacking of archives.
  const code = readFileSync(outfile, 'utf8');
  assert(!code.includes('Dynamic require of'), `A package calls require(), which fails in ESM. Bundled: ${contents}`);
  assert(!code.includes('import.meta'), `Some code looks for a file beside itself. Bundled: ${contents}`);
  return outfile;
}

async function runAndKill(file, project) {
  const cwd = dirname(file);
  const host = spawn(process.execPath, [file, process.execPath, join(project, 'agent.mjs')], {
    cwd,
    env: { PATH: process.env.PATH, HOME: cwd },
    stdio: ['ignore', 'pipe', 'inherit'],
    timeout: TURN_TIMEOUT_MS,
  });
  try {
    const { value: line } = await createInterface({ input: host.stdout })[Symbol.asyncIterator]().next();
    assert(line, 'The bundled host ended before its turn did');
    const { outcome, text } = JSON.parse(line);
    assert.equal(outcome, 'completed');
    const { greeting, rulesFile, rules, pids } = JSON.parse(text);
    assert.equal(greeting, 'Hello from the host');
    assert(rules.permissions.ask.length > 0, 'The agent must get rules that make it ask');

    const guardian = liveProcesses().find(({ parent, line }) => parent === host.pid && /acp-host-guardian/.test(line));
    assert(guardian, 'The bundled host must start a guardian');
    const leftovers = () => [
      ...liveProcesses().filter(({ pid }) => [guardian.pid, ...pids].includes(pid)),
      ...[dirname(rulesFile)].filter(existsSync),
    ];
    assert.equal(leftovers().length, 4, 'The guardian, the agent, its command and the folder of rules must exist');

    host.kill('SIGKILL');
    const deadline = Date.now() + CLEANUP_TIMEOUT_MS;
    while (leftovers().length > 0 && Date.now() < deadline) await setTimeout(100);
    assert.deepEqual(leftovers(), []);
  } finally {
    host.kill('SIGKILL');
  }
}

function liveProcesses() {
  const columns = ['pid=', 'ppid=', 'stat=', 'args='].flatMap((column) => ['-o', column]);
  const lines = execFileSync('ps', ['-A', '-ww', ...columns], { encoding: 'utf8', maxBuffer: 2 ** 26 }).split('\n');
  return lines.flatMap((line) => {
    const [pid, parent, state] = line.trim().split(/\s+/);
    return state && !state.startsWith('Z') ? { pid: Number(pid), parent: Number(parent), line } : [];
  });
}
