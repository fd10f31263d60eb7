import type { Command } from 'commander';
import which from 'which';
import { knownAgents } from '../../agents/index.js';
import { listFormatOption } from '../list-format.js';
import { screen } from '../view/screen.js';
import { formatTable, jsonLine } from '../view/style.js';

export function addAgentsCommand(program: Command): void {
  const agents = program.command('agents').description('list agents');
  agents
    .command('list')
    .description('list the known agents, and which are installed')
    .addOption(listFormatOption())
    .action(list);
}

async function list({ format }: { format: string }): Promise<void> {
  const rows = await Promise.all(
    knownAgents.map(async ({ name, title, command, install }) => {
      const executable = await which(command, { nothrow: true });
      return { name, title, installed: executable !== null, executable, install };
    }),
  );
  const cells = rows.map(({ name, title, executable, install }) => [name, title, executable ?? `no; ${install}`]);
  screen.print(
    format === 'json' ? rows.map(jsonLine).join('') : formatTable([['NAME', 'AGENT', 'INSTALLED'], ...cells]),
  );
}
