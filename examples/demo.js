// Runs one turn of the scripted demo agent in a temporary folder, through the acp-host command.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { join as joinWords } from 'shlex';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const folder = mkdtempSync(join(tmpdir(), 'acp-host-demo-'));
const agent = joinWords([process.execPath, here('demo-agent.js')]);
const permissions = process.stdin.isTTY && process.stderr.isTTY ? 'ask' : 'edits';
const flags = ['--command', agent, '--like', 'cline', '--cwd', folder, '--permissions', permissions];

// Ctrl-C reaches the command too, which ends the turn; the folder is removed after that.
process.on('SIGINT', () => {});
console.error(`Running a scripted agent in ${folder}, with --permissions ${permissions}.\n`);
const command = spawn(process.execPath, [here('../dist/cli/main.js'), 'run', ...flags, 'Say hello'], {
  stdio: 'inherit',
});
const [exitCode] = await once(command, 'exit');

const file = join(folder, 'greeting.txt');
console.error(
  existsSync(file) ? `\ngreeting.txt now holds: ${readFileSync(file, 'utf8').trim()}` : '\nNo file was written.',
);
rmSync(folder, { recursive: true });
process.exitCode = exitCode ?? 1;
