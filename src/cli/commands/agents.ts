import type { Command } from 'commander';
import { listFormatOption } from '../flag-values.js';
import { addCatalogFlags } from '../store/catalog.js';
import { install } from '../store/install.js';
import { list } from '../store/list.js';
import { search } from '../store/search.js';
import { update } from '../store/update.js';
import { release, remove, verify } from '../store/upkeep.js';

export function addAgentsCommand(program: Command): void {
  const agents = program.command('agents').description('list, find, install, update or remove agents');
  const add = (usage: string, description: string): Command =>
    agents.command(usage).description(description).addOption(listFormatOption());

  add('list', 'list the agents that have a name, and those installed from a registry').action(list);
  addCatalogFlags(add('search [query...]', 'find agents in the registry')).action(search);
  addInstallFlags(add('install <id[@version]>', 'install an agent from the registry')).action(install);
  addInstallFlags(add('update [id]', "move an installed agent to the registry's version (default: all)")).action(
    update,
  );
  add('verify [id[@version]]', 'check every file of an installed agent (default: of all)').action(verify);
  add('remove <id[@version]>', 'delete an installed agent').action(remove);
  add('release <id[@version]> [reference]', 'clear what a killed process still holds of an agent').action(release);
}

function addInstallFlags(command: Command): Command {
  return addCatalogFlags(command)
    .option('--allow-missing-checksum', 'accept a download that the catalog gives no checksum for')
    .option('--allow-scripts', "let npm run the package's install scripts, and uv build from source");
}
