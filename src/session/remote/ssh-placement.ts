import { createMarkName } from '../../process/marks.js';
import { quote } from '../../support/text.js';
import { neverThrowing } from '../../transport/diagnostics.js';
import type { Launch, LocalProgram, Placement } from '../placements/placement.js';
import { relayedDriver } from './relayed-driver.js';
import { openSshLink } from './ssh-link.js';
import { agentScript, READ_SCRIPT, terminalScript } from './ssh-script.js';
import { findLocalProgram } from './start-program.js';
import type { ViaLaunch } from './via.js';

/** These outrank the user's configuration. None of them touches the checking of host keys. */
const ALWAYS = [
  ...['ForwardAgent=no', 'ForwardX11=no', 'RemoteCommand=none'],
  // A new master would outlive the session. One that is already running is still used.
  'ControlMaster=no',
  ...['ServerAliveInterval=15', 'ServerAliveCountMax=3'],
];
const UNATTENDED = ['BatchMode=yes', 'RequestTTY=no', 'EscapeChar=none', 'LogLevel=INFO'];
/** A running master would keep the port open after the session. */
const WITH_PORT = ['ControlPath=none', 'ClearAllForwardings=no', 'ExitOnForwardFailure=no'];

/** The agent is a process of another machine, which a shell script there starts and ends. */
export function sshPlacement(destination: string, { command, args, env, cwd }: Omit<ViaLaunch, 'ports'>): Placement {
  const planLaunch = (): Launch => ({
    args,
    env,
    fileFolder: `/tmp/acp-host-${crypto.randomUUID()}`,
    files: new Map(),
  });

  function ssh(options: readonly string[], flags: readonly string[], remoteCommand: string): Promise<LocalProgram> {
    const all = [...ALWAYS, ...options].flatMap((option) => ['-o', option]);
    return findLocalProgram('ssh', [...all, ...flags, '--', destination, remoteCommand], sshEnvironment());
  }

  function scriptReader([port]: readonly number[]): Promise<LocalProgram> {
    if (port === undefined) return ssh([...UNATTENDED, 'ClearAllForwardings=yes'], [], READ_SCRIPT);
    // Port 0 lets the other side choose a free one.
    return ssh([...UNATTENDED, ...WITH_PORT], ['-R', `127.0.0.1:0:127.0.0.1:${port}`], READ_SCRIPT);
  }

  return {
    where: 'over SSH',
    carries: ['arguments', 'variables', 'generated files', 'loopback ports', 'a terminal'],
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
          ssh: await scriptReader(ports),
          forwardsPort: ports.length > 0,
          signal,
          onUnconfirmed: (text) => neverThrowing(options.onDiagnostic)?.({ kind: 'remote_cleanup', text }),
        });
      }),
    async planTerminal(planned) {
      const [launch, mark] = [{ ...planLaunch(), ...planned, command, cwd }, createMarkName()];
      const script = terminalScript(launch, mark);
      const link = await openSshLink({
        destination,
        launch,
        mark,
        script,
        ssh: await scriptReader([]),
        forwardsPort: false,
      });
      await link.release();
      return ssh(['RequestTTY=force'], [], `exec sh ${launch.fileFolder}/run`);
    },
  };
}

/** A ProxyCommand may need any variable. Only the locale is left out, since the usual configuration would send it. */
function sshEnvironment(): Record<string, string> {
  const isKept = (entry: [string, string | undefined]): entry is [string, string] =>
    entry[1] !== undefined && !/^(LANG$|LC_)/.test(entry[0]);
  return Object.fromEntries(Object.entries(process.env).filter(isKept));
}
