import { tmpdir } from 'node:os';
import { resolve } from 'node:path';
import type { AgentDefinition } from '../../agents/known-agent.js';
import { AcpHostError } from '../../conversation/errors.js';
import { inheritedMarks, withoutMarks } from '../../process/marks.js';
import { type AcpLaunch, launchingDriver } from '../../provider/launching-driver.js';
import { type LaunchSandbox, writablePathsOf } from '../../sandbox/options.js';
import { findProgram } from '../../support/find-program.js';
import { quote } from '../../support/text.js';
import type { Launch, Placement } from './placement.js';
import { environmentFor, type Variables } from './variables.js';

const ENDING_WITH_THE_COMMAND = { descendants: 'end', mark: true, graceMs: 0, shutdownTimeoutMs: 2000 } as const;

interface Program {
  readonly command: string;
  readonly args: readonly string[];
  readonly cwd: string;
  readonly env: Variables | undefined;
  readonly definition: AgentDefinition | undefined;
  readonly descendants: AcpLaunch['descendants'];
  readonly sandbox: LaunchSandbox | boolean | undefined;
}

/** The agent is a process of this machine, which the session starts and ends, in a sandbox if one is given. */
export async function localPlacement({
  command,
  args,
  cwd: folder,
  env: overrides,
  definition,
  descendants,
  sandbox,
}: Program): Promise<Placement> {
  const env = environmentFor({ ...inheritedMarks(), ...overrides }, definition, { isSandboxed: Boolean(sandbox) });
  const found = await findProgram(command, env.PATH);
  if (!found) {
    const problem = command.includes('/') ? 'is not an executable file' : 'is not on PATH';
    const remedy = definition?.install
      ? `Install it: ${definition.install}`
      : 'Install the agent, or correct the command.';
    throw new AcpHostError('agent_not_found', `${quote(command)} ${problem}. ${remedy}`);
  }
  const executable = resolve(found);
  const shownCopy = typeof sandbox === 'object' ? sandbox.copy : undefined;
  const cwd = shownCopy?.project ?? folder;
  return {
    where: sandbox ? 'in the sandbox' : 'as a local process',
    carries: [
      'arguments',
      'variables',
      'generated files',
      'loopback ports',
      'local paths',
      'commands',
      ...(sandbox ? [] : ['a terminal' as const]),
    ],
    confines: Boolean(sandbox),
    writable: typeof sandbox === 'object' ? writablePathsOf(sandbox) : [],
    cwd,
    shownCopy,
    executable,
    planLaunch: () => ({
      args,
      env,
      fileFolder: resolve(tmpdir(), `acp-host-${crypto.randomUUID()}`),
      files: new Map(),
    }),
    createDriver: (launch, options) =>
      launchingDriver(
        { ...options, launch: { executable, cwd, args: launch.args, sandbox, ...cleanupFor(launch, descendants) } },
        launch,
      ),
    async startCommand(program, ownArgs, { signal, warn }) {
      const { launchAgent, launchInSandbox } = await import('../../provider/launcher.js');
      const launch = { executable: program, args: ownArgs, cwd, env, ...ENDING_WITH_THE_COMMAND };
      if (typeof sandbox !== 'object') return launchAgent(launch);
      return launchInSandbox({ ...launch, sandbox, signal, onLateWarning: warn }, []);
    },
    planTerminal: async (launch) => ({ executable, cwd, ...launch }),
  };
}

function cleanupFor(
  { env, isSignIn }: Launch,
  descendants: AcpLaunch['descendants'] = 'end',
): Pick<AcpLaunch, 'env' | 'descendants' | 'mark'> {
  if (isSignIn) return { env: withoutMarks(env), descendants: 'leave' };
  return { env, descendants, mark: descendants === 'end' };
}
