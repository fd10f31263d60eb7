import { spawn } from 'node:child_process';
import * as z from 'zod';
import { AcpHostError } from '../conversation/errors.js';
import { exactEnvironment } from '../process/environment.js';
import { withoutMarks } from '../process/marks.js';
import type { AcpAuthenticationMethod } from '../provider/connection/negotiation.js';
import type {
  AcpExitStatus,
  AcpHostFacilities,
  AcpTerminalLoginLease,
  AcpTerminalLoginRequest,
} from '../provider/facilities/contracts.js';
import type { AgentProviderInstance } from '../runtime/contracts.js';
import { settlesWithin } from '../support/deadline.js';
import { parseOptions } from '../support/options.js';
import { type AgentInfo, readAgentInfo } from './agent/agent-info.js';
import { findAgent } from './agent/find-agent.js';
import type { FoundAgent } from './agent/found-agent.js';
import { startAgent } from './agent/start-agent.js';
import { type AgentOptions, agentOptionsSchema } from './options.js';
import { type DriverOptions, findUnmetNeed, type LocalProgram, type Placement } from './placements/placement.js';

const TERMINATION_WAIT_MS = 2000;

/** The agent to sign in to, and how. */
export interface SignInOptions extends Omit<AgentOptions, 'sandbox'> {
  /** One of `signInMethods` from `inspectAgent`. A terminal method takes over this process's terminal. */
  readonly method: Pick<AcpAuthenticationMethod, 'id' | 'type'>;
  /** For what an agent-managed method asks of the person. */
  readonly host?: Pick<AcpHostFacilities, 'form' | 'url'>;
}

const signInOptionsSchema = agentOptionsSchema.extend({
  sandbox: z.undefined('A sign-in cannot run in the sandbox, which gets a copy of it afterwards').optional(),
  method: z.object({ id: z.string(), type: z.enum(['agent', 'terminal']) }),
  host: z.looseObject({}).optional(),
});

/** Starts an agent, learns what it is and how one can sign in, and stops it. It opens no conversation. */
export async function inspectAgent(options: AgentOptions): Promise<AgentInfo> {
  parseOptions(agentOptionsSchema, options, 'inspectAgent options');
  // An agent lists a method only to a host that could carry it out.
  const url: AcpHostFacilities['url'] = () => ({ decision: Promise.resolve('decline'), release() {} });
  return withAgent(options, { host: { url } }, readAgentInfo);
}

/** Runs one of the agent's own sign-in methods, once. The agent stores the credentials; acp-host never does. */
export async function signIn(options: SignInOptions): Promise<void> {
  parseOptions(signInOptionsSchema, options, 'signIn options');
  const { method, host, signal } = options;
  const flow = method.type === 'terminal' ? 'terminal' : 'browser';
  await withAgent(
    options,
    { host, authentication: { [flow]: { methodId: method.id } } },
    async (_agent, { adapter }) => {
      const attempt =
        adapter.authentication.kind === 'supported'
          ? adapter.authentication.start({ attemptId: crypto.randomUUID(), flow, signal })
          : [];
      let problem = 'The sign-in did not succeed.';
      for await (const { progress } of attempt) {
        if (progress.status === 'completed') return;
        problem = progress.error?.message ?? `The sign-in was ${progress.status}.`;
      }
      throw new AcpHostError('sign_in_failed', problem);
    },
  );
}

async function withAgent<Result>(
  options: AgentOptions,
  driverOptions: Pick<DriverOptions, 'host' | 'authentication'>,
  use: (agent: FoundAgent, instance: AgentProviderInstance) => Promise<Result>,
): Promise<Result> {
  const agent = await findAgent(options);
  const { placement } = agent;
  const obstacle = findUnmetNeed(placement, ['a terminal']);
  if (obstacle && driverOptions.authentication?.terminal) {
    throw new AcpHostError('sign_in_failed', `The agent cannot sign in that way: ${obstacle}. Sign in where it runs.`);
  }
  const authenticateInTerminal = (request: AcpTerminalLoginRequest) => runInTerminal(placement, request);
  const host = { ...driverOptions.host, ...(!obstacle && { authenticateInTerminal }) };
  const launch = { ...placement.planLaunch(), isSignIn: driverOptions.authentication !== undefined };
  const instance = await startAgent(agent, launch, options, { ...driverOptions, host });
  try {
    return await use(agent, instance);
  } finally {
    await instance.dispose();
  }
}

/** The sign-in stays in this process's group, because only the terminal's foreground group may read from it. */
async function runInTerminal(
  placement: Placement,
  { args, env }: AcpTerminalLoginRequest,
): Promise<AcpTerminalLoginLease> {
  const launch = placement.planLaunch();
  // The caller has checked that the placement carries a terminal.
  const program = (await placement.planTerminal?.({
    args: [...launch.args, ...args],
    env: { ...launch.env, ...env },
  })) as LocalProgram;
  const child = spawn(program.executable, program.args, {
    cwd: program.cwd,
    env: exactEnvironment({ TERM: process.env.TERM, ...withoutMarks(program.env) }),
    stdio: 'inherit',
  });
  const exited = new Promise<AcpExitStatus>((resolve, reject) => {
    child.once('error', reject).once('exit', (exitCode, signal) => resolve({ exitCode, signal }));
  });
  return {
    exited,
    async release() {
      child.kill('SIGTERM');
      if (await settlesWithin(exited, TERMINATION_WAIT_MS)) return;
      child.kill('SIGKILL');
      await exited;
    },
  };
}
