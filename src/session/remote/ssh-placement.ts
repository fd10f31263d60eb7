import { createMarkName } from '../../process/marks.js';
import { quote } from '../../support/text.js';
import { neverThrowing } from '../../transport/diagnostics.js';
import type { Launch, Placement } from '../placements/placement.js';
import { relayedDriver } from './relayed-driver.js';
import { sshProgram } from './ssh-client.js';
import { openSshLink } from './ssh-link.js';
import { agentScript, terminalScript } from './ssh-script.js';
import type { ViaLaunch } from './via.js';

/** The agent is a process of another machine, which a shell script there starts and ends. */
export function sshPlacement(destination: string, { command, args, env, cwd }: Omit<ViaLaunch, 'ports'>): Placement {
  const planLaunch = (): Launch => ({
    args,
    env,
    fileFolder: `/tmp/acp-host-${crypto.randomUUID()}`,
    files: new Map(),
  });

  return {
    where: 'over SSH',
    carries: ['arguments', 'variables', 'generated files', 'loopback ports', 'a terminal', 'commands'],
    location: `ssh://${destination.replace(/^ssh:\/\//, '')}`,
    cwd,
    executable: command,
    planLaunch,
    createDriver: (planned, options) =>
      relayedDriver(options, `The agent ${quote(command)} on ${quote(destination)}`, async (ports, signal) => {
        const [launch, mark] = [{ ...planned, command, cwd }, createMarkName()];
        return openSshLink({
          destination,
          launch,
          mark,
          script: agentScript(launch, mark),
          port: ports[0],
          signal,
          onUnconfirmed: (text) => neverThrowing(options.onDiagnostic)?.({ kind: 'remote_cleanup', text }),
        });
      }),
    startCommand(executable, ownArgs, { signal }) {
      const [launch, mark] = [{ ...planLaunch(), command: executable, args: ownArgs, cwd }, createMarkName()];
      return openSshLink({ destination, launch, mark, script: agentScript(launch, mark), signal });
    },
    async planTerminal(planned) {
      const [launch, mark] = [{ ...planLaunch(), ...planned, command, cwd }, createMarkName()];
      const script = terminalScript(launch, mark);
      const link = await openSshLink({ destination, launch, mark, script });
      await link.release();
      return sshProgram({
        destination,
        options: ['RequestTTY=force'],
        remoteCommand: `exec sh ${launch.fileFolder}/run`,
      });
    },
  };
}
