import { Argument, Command, type Option } from 'commander';
import { screen } from '../view/screen.js';

/** The library's script for bash needs the bash-completion package, and passes the typed line to `eval`. */
const BASH_SCRIPT = `_acp_host() {
  local word rest
  COMPREPLY=()
  while IFS=$'\\t' read -r word rest; do
    [[ $word == :* ]] || COMPREPLY+=("$word")
  done < <(acp-host complete -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _acp_host acp-host
`;
const SHELLS = ['bash', 'zsh', 'fish'];
const COMPLETE_NO_FILES = ':4\n';
/** The answer that makes a shell complete the names of files by itself. */
const COMPLETE_FILES = ':0\n';

export function addCompletionCommand(program: Command): void {
  program
    .command('completion')
    .description('print the script that completes commands and flags in a shell')
    .addArgument(new Argument('<shell>').choices(SHELLS))
    .action(async (shell: string) => {
      if (shell === 'bash') screen.print(BASH_SCRIPT);
      else (await import('@bomb.sh/tab')).script(shell, 'acp-host', 'acp-host');
    });
  // The scripts call this at each Tab.
  program
    .command('complete', { hidden: true })
    .argument('[words...]')
    .action((words: string[]) => complete(program, words));
}

async function complete(program: Command, words: string[]): Promise<void> {
  const previous = words.at(-2);
  // The library would offer a shell that we do not serve.
  if (words.length === 2 && previous === 'completion') {
    const shells = SHELLS.filter((shell) => shell.startsWith(words[1] ?? ''));
    return void screen.print([...shells, COMPLETE_NO_FILES].join('\n'));
  }
  const option = optionsOf(program).find(
    ({ long, short }) => previous !== undefined && [long, short].includes(previous),
  );
  if (option && /<(file|folder|path)>/.test(option.flags)) return void screen.print(COMPLETE_FILES);
  if (option && ['--agent', '--like', '--delegate'].includes(option.long ?? '')) {
    const names = await agentNamesFor(option);
    for (const same of optionsOf(program)) if (same.long === option.long) same.choices(names);
  }
  // The library adds its own two commands, so it gets a program without ours.
  const copy = new Command(program.name());
  for (const command of program.commands) if (!command.name().startsWith('complet')) copy.addCommand(command);
  const { default: tab } = await import('@bomb.sh/tab/commander');
  tab(copy, { completionCommandName: 'completion' }).parse(words);
}

function optionsOf(command: Command): Option[] {
  return [...command.options, ...command.commands.flatMap(optionsOf)];
}

async function agentNamesFor({ long }: Option): Promise<string[]> {
  const known = (await import('../../agents/index.js')).knownAgents.map(({ name }) => name);
  if (long === '--like') return known;
  const { findDefaultFiles } = await import('../defaults/files.js');
  const user = await findDefaultFiles({}).user();
  // A shell puts the name on the command line as it is.
  return [...known, ...(user?.agents.keys() ?? [])].filter((name) => /^[\p{L}\p{N}_.@-]+$/u.test(name));
}
