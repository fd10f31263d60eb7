import { type Command, Option } from 'commander';

const OTHERS = 'Other options:';

/** The flags of `run`, `chat`, `compare` and `serve`, in the order of `--help`. */
const GROUPS = {
  'Everyday options:': 'agent model permissions ask sandbox isolate session continue file jobs timeout format verbose',
  'The prompt and its context:': 'image attach instructions instructions-file add-dir mcp-config delegate',
  'Checking the work, and bringing it back:': 'verify verify-retries apply branch patch output-schema isolate-exclude',
  'What the agent may do:': 'allow-command allow-read allow-write allow-host hide sandbox-home editor-mcp editor-dirs',
  'Budgets:': 'budget-tool-calls budget-tokens budget-usd',
  'Sessions:': 'resume fork background idle-timeout',
  'Starting the agent:': 'command like cwd config env clean-env sign-in-method login leave-running',
  'An agent on another machine:': 'ssh url header-file allow-insecure-headers',
};

const PLACES = Object.entries(GROUPS).flatMap(([heading, names]) =>
  names.split(' ').map((name) => ({ heading, name })),
);

/** Groups a command's flags by purpose. Commander lists the groups in the order of the flags. */
export function groupHelp(command: Command): void {
  const placeOf = (option: Option): number => {
    const at = PLACES.findIndex(({ name }) => name === option.name());
    return at < 0 ? PLACES.length : at;
  };
  for (const option of command.options) option.helpGroup(PLACES[placeOf(option)]?.heading ?? OTHERS);
  (command.options as Option[]).sort((one, other) => placeOf(one) - placeOf(other));
  command.addHelpOption(new Option('-h, --help', 'show this help').helpGroup(OTHERS));
}
