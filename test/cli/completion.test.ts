import { spawnSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { writeFiles } from '../session/helpers.js';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { commandLine, machine } from './command.js';

/** How to start each shell, and the line that the manual gives for it. */
const SHELLS = [
  ['bash', 'bash --norc', 'eval "$(acp-host completion bash)"'],
  ['zsh', 'zsh -f', 'autoload -U compinit && compinit -u; source <(acp-host completion zsh)'],
  ['fish', 'fish --no-config', 'acp-host completion fish | source'],
];

test.for(SHELLS)('Tab completes commands, flags, agents and files in %s', async ([name, start, setup], { skip }) => {
  if (spawnSync(name, ['--version']).error && !process.env.ACP_HOST_SKIP_NOTHING) {
    process.stderr.write(`Skipped: completion in ${name}, which is not installed.\n`);
    skip();
  }
  const bin = temporaryFolder();
  // It answers the shell's questions, and prints any other command line in place of running it.
  const program = `#!/bin/sh\ncase $1 in complet*) exec ${commandLine()} "$@";; esac\necho "got <$*>"\n`;
  writeFiles(bin, { 'acp-host': program });
  chmodSync(join(bin, 'acp-host'), 0o755);
  const { shellInTerminal, cwd } = machine({
    PATH: `${bin}:${process.env.PATH}`,
    TERM: name === 'fish' ? 'dumb' : 'xterm',
  });
  writeFiles(cwd, { 'prompt.md': '' });
  const terminal = shellInTerminal(`exec ${start}`);
  terminal.press(`${setup}; acp-host ready\n`);
  await terminal.after('got <ready>', 'acp-host ru\t--permi\tread\t-a clau\t--file prom\t\n');
  await terminal.after('got <run --permissions read-only -a claude --file prompt.md>', 'exit\n');
  expect(await terminal.status).toBe(0);
});
