import * as z from 'zod';
import { inheritedMarks } from '../../process/marks.js';
import type { OwnedLease } from '../../provider/connection/lease.js';
import { parseOptions } from '../../support/options.js';
import { quote } from '../../support/text.js';
import type { Placement } from '../placements/placement.js';
import { environmentFor } from '../placements/variables.js';
import { relayedDriver } from './relayed-driver.js';
import { findLocalProgram, startProgram } from './start-program.js';
import type { Via, ViaLaunch } from './via.js';

const GRACE_MS = 2000;
/** These tell common wrappers where to go. Without them, one would quietly start the agent somewhere else. */
const WRAPPER_VARIABLE = /^(DOCKER_|CONTAINERS?_|KUBECONFIG$|SSH_AUTH_SOCK$)/;

const programSchema = z.strictObject({
  command: z.string().min(1),
  args: z.array(z.string()).default([]),
  env: z.looseObject({}).catchall(z.string().optional()).optional(),
});

/** A program of the caller's starts the agent. What becomes of the agent when that program ends is up to it. */
export function wrapperPlacement(via: Via, { command, args, env, cwd }: Omit<ViaLaunch, 'ports'>): Placement {
  return {
    where: 'behind your wrapper',
    carries: ['arguments', 'variables', 'loopback ports', 'commands'],
    location: via.location ?? 'wrapper',
    cwd,
    executable: command,
    planLaunch: () => ({ args, env, fileFolder: '', files: new Map() }),
    createDriver: (launch, options) =>
      relayedDriver(options, `The wrapper of ${quote(command)}`, (ports) =>
        startThrough(via, { command, args: launch.args, env: launch.env, cwd, ports }),
      ),
    startCommand: (executable, ownArgs) =>
      startThrough(via, { command: executable, args: ownArgs, env, cwd, ports: [] }),
  };
}

async function startThrough(via: Via, launch: ViaLaunch): Promise<OwnedLease> {
  const wrapper = parseOptions(programSchema, await via(launch), 'result of via');
  const inherited = Object.entries(process.env).filter(([name]) => WRAPPER_VARIABLE.test(name));
  const variables = environmentFor({ ...inheritedMarks(), ...Object.fromEntries(inherited), ...wrapper.env });
  return startProgram(await findLocalProgram(wrapper.command, wrapper.args, variables), GRACE_MS);
}
