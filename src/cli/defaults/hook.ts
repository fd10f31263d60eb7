import { type Command, Option } from 'commander';
import { DEFAULT_KEYS } from './keys.js';

/** Makes each command that takes an agent fill in its flags from the defaults, just before it runs. */
export function addDefaults(command: Command): void {
  for (const child of command.commands) addDefaults(child);
  if (!command.options.some(({ long }) => long === '--command')) return;
  for (const option of [...command.options]) {
    if (DEFAULT_KEYS.includes(option.attributeName()))
      command.addOption(new Option(`--no-${option.name()}`).hideHelp());
  }
  command.option('--no-defaults', 'skip your config file and .acp-host.json; --no-sandbox and the like skip one value');
  // These choose for themselves: one shows the defaults, and the others take many agents or folders.
  if (['config', 'doctor', 'compare', 'serve'].includes(command.name())) return;
  let afterwards: (() => void) | undefined;
  command.hook('preAction', async () => {
    afterwards = await (await import('./apply.js')).applyDefaults(command);
  });
  command.hook('postAction', () => afterwards?.());
}
