// Our helper programs are carried as strings, because a host that is bundled has no files of ours to start.

const SOURCE_VARIABLE = 'ACP_HOST_PROGRAM';
// The source goes in the environment: on the command line it would fill the output of `ps`.
const LOADER = `const s=process.env.${SOURCE_VARIABLE};delete process.env.${SOURCE_VARIABLE};eval(s)`;

export interface ProgramCommand {
  readonly executable: string;
  readonly args: readonly string[];
  /** All that Node needs in order to run the program. */
  readonly env: Readonly<NodeJS.ProcessEnv>;
}

/** How to run `source`, a script that needs only Node's own modules. `name` shows in `ps`; `args` start at `argv[2]`. */
export function embeddedProgramCommand(name: string, source: string, args: readonly string[]): ProgramCommand {
  // Node would have run the loader, which removes the variable. Each copy of the application would start another.
  if (process.env[SOURCE_VARIABLE] !== undefined) {
    throw new Error(`${process.execPath} started the application again instead of ${name}`);
  }

  const { LD_LIBRARY_PATH, PATH } = process.env;
  const env = { [SOURCE_VARIABLE]: source, ELECTRON_RUN_AS_NODE: '1', LD_LIBRARY_PATH };
  const nodeArgs = ['-e', LOADER, name, ...args];
  if (isSingleFileExecutable()) return { executable: 'node', args: nodeArgs, env: { ...env, PATH } };
  return { executable: process.execPath, args: nodeArgs, env };
}

/** Whether `process.execPath` is the application itself, built by Node, pkg or Bun, and so cannot run our code. */
function isSingleFileExecutable(): boolean {
  const builtByNode = process.getBuiltinModule?.('node:sea')?.isSea();
  return Boolean(builtByNode || 'pkg' in process || process.argv[1]?.startsWith('/$bunfs/'));
}
