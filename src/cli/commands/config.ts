import type { Command } from 'commander';
import { addAgentFlags } from '../agent-choice.js';
import { typedFlagsOf } from '../defaults/apply.js';
import { findDefaultFiles, userFilePath } from '../defaults/files.js';
import { DEFAULT_KEYS, pick } from '../defaults/keys.js';
import { resolveDefaults } from '../defaults/resolve.js';
import { listFormatOption } from '../flag-values.js';
import { addSandboxFlags } from '../sandbox-flags.js';
import { screen } from '../view/screen.js';
import { formatTable, jsonLine, safeLine } from '../view/style.js';

export function addConfigCommand(program: Command): void {
  addSandboxFlags(addAgentFlags(program.command('config').description('show each default, and where it comes from')))
    .addOption(listFormatOption())
    .action(config);
}

async function config({ format }: { format: string }, command: Command): Promise<void> {
  const typed = pick(typedFlagsOf(command), (key) => key !== 'format');
  const { values, sources, ownAgents } = await resolveDefaults(typed, findDefaultFiles(typed));
  const rows = [
    ...DEFAULT_KEYS.filter((key) => key in values).map((key) => ({
      key,
      value: mask(key, values[key]),
      source: sources[key],
    })),
    ...[...ownAgents].flatMap(([name, agent]) =>
      Object.entries(agent).map(([key, value]) => ({
        key: `agents.${name}.${key}`,
        value: mask(key, value),
        source: userFilePath(),
      })),
    ),
  ];
  if (format === 'json') screen.print(rows.map(jsonLine).join(''));
  else if (rows.length === 0) screen.note(safeLine(`No defaults apply. Yours go in ${userFilePath()}.`));
  else {
    const cells = rows.map(({ key, value, source = '' }) => [
      key,
      typeof value === 'string' ? value : JSON.stringify(value),
      source,
    ]);
    screen.print(formatTable([['KEY', 'VALUE', 'FROM'], ...cells]));
  }
}

/** People paste this output into bug reports, so it leaves out what may be a secret. */
function mask(key: string, value: unknown): unknown {
  if (key === 'timeout') return `${Number(value) / 1000}s`;
  if (key === 'url')
    return String(value)
      .replace(/\/\/[^/]*@/, '//…@')
      .replace(/\?.*/s, '?…')
      .replace(/(?<=\/\/[^/?]*\/)(?!(acp)?(\?|$)).*/s, '…');
  if (key === 'command') return String(value).trim().replace(/\s.*/s, ' …');
  return key === 'env' && Array.isArray(value) ? value.map((text: string) => text.replace(/=.*/s, '=…')) : value;
}
