// What each folder of src/ may import. scripts/check-layers.js holds the code to it, for types as well as values.

/** A folder imports only from the rows below its own. */
export const LAYERS = [
  ['cli'],
  ['ai-sdk', 'server'],
  ['live'],
  ['session', 'testing', 'registry'],
  ['agents', 'orchestration'],
  ['provider', 'conversation', 'workspace'],
  ['sandbox', 'installations'],
  ['runtime', 'transport', 'process', 'transcript'],
  ['protocol', 'support'],
];

/** These use only `support` and the package's entry points, so that users can do whatever they do. */
export const PUBLIC_ONLY = ['cli', 'server', 'ai-sdk', 'live'];

/** Only these know ACP's messages: no other folder imports `provider`, `transport` or the ACP SDK. */
export const SPEAKS_ACP = ['cli', 'server', 'session', 'testing', 'agents', 'provider', 'transport'];

/** These also run in a browser, so they import nothing of Node's. */
export const WITHOUT_NODE = ['transcript'];

/** Imports that break a rule above: the folder or file that imports, what it imports, and why. */
export const EXCEPTIONS = [
  ['protocol', 'support', 'The vocabulary has errors and checks of its own.'],
  ['ai-sdk', 'live/index', 'The live session is private, and itself uses only entry points.'],
  ['ai-sdk', 'session/plan/defaults', 'A chat must know the policy that its session gets by default.'],
  ['ai-sdk', 'session/undo-notice', 'A chat tells of an undo in a closed session as an open one would.'],
  ['ai-sdk', 'session/context/first-prompt', 'That notice must not come before a slash command.'],
  ['server', 'live/index', 'The live session is private, and itself uses only entry points.'],
  ['server', 'transport/agent-side', "The agent's side of a connection is not public."],
  ['cli', 'server/index', 'The server is private, and only `serve` runs it.'],
  ['cli', 'agents/agent-names', 'A name must mean the same in the command as in `openSession`.'],
  ['cli', 'conversation/match-setting', 'A setting must be found by the same spellings as in `configure`.'],
  ['cli', 'conversation/policy/named-paths', 'A person must see the same paths that a preset would judge.'],
  ['cli', 'conversation/policy/standing-approvals', 'A remembered command is matched exactly as `allowCommands` is.'],
  ['cli', 'installations/default-folders', '`prune` looks for the caches where the store puts them.'],
  ['cli', 'installations/user-installations', 'Opening the public store would create its folders.'],
  ['cli', 'conversation/turn-result', 'A turn whose owner was killed is summed up as the library would.'],
  ['cli', 'live/index', 'The live session is private, and itself uses only entry points.'],
  ['cli', 'process/supervisor', "The guardian removes a killed owner's socket and lock."],
  ['cli', 'transport/line-buffer', "An owner's socket carries bounded lines, as an agent's pipe does."],
  ['cli', 'process/file-lock', 'A named session is locked as the library locks its own files.'],
  ['cli', 'sandbox/home', 'The command lists and prunes private homes, whose records are not public.'],
  ['cli', 'session/agent/find-agent', 'A named session must spell its agent and its place as a binding does.'],
  ['cli', 'session/binding', 'A binding that is made from an ID must name the machine as the library does.'],
  ['cli', 'workspace/copy/store', 'The command keeps a conversation beside its copy, whose folder is not public.'],
  ['cli', 'workspace/way-back/user-repository', '`--branch` is checked before the turn, by the rules of `commit()`.'],
  ['cli', 'session/placements/variables', "A second list of the agent's variables could drift, and leak a secret."],
];
