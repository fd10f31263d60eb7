// Has a scripted agent fix a failing test in a temporary folder: in a private copy, verified there, and then applied.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { checkSandbox } from 'acp-host';
import { join as joinWords } from 'shlex';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const folder = mkdtempSync(join(tmpdir(), 'acp-host-demo-'));
const cwd = join(folder, 'app');
cpSync(here('broken-sum'), cwd, { recursive: true });
const showSum = (when) => console.error(`${when}, your sum.js has: ${readFileSync(join(cwd, 'sum.js'), 'utf8')}`);

const obstacle = await checkSandbox().catch((error) => error.message);
if (obstacle) console.error(`This runs without the sandbox. ${obstacle}\n`);
const args = [
  ...(obstacle ? [] : ['--sandbox']),
  '-p',
  'all',
  '--verify',
  'npm test',
  '--apply',
  'Fix the failing test',
];
const agent = joinWords([process.execPath, here('fixing-agent.js')]);
// Your own defaults and kept copies play no part.
const env = { ...process.env, XDG_CONFIG_HOME: join(folder, 'config'), XDG_STATE_HOME: join(folder, 'state') };

// Ctrl-C reaches the command too, which ends the turn; the folder is removed after that.
process.on('SIGINT', () => {});
showSum('Before');
console.error(`$ acp-host run --command … ${joinWords(args)}`);
const command = spawn(process.execPath, [here('../dist/cli/main.js'), 'run', '--command', agent, ...args], {
  cwd,
  env,
  stdio: ['ignore', 'inherit', 'inherit'],
});
const [exitCode] = await once(command, 'exit');

showSum('\nAfter');
// The command may still be deleting its copy.
rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
process.exitCode = exitCode ?? 1;
