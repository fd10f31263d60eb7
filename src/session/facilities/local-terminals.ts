import { finished } from 'node:stream/promises';
import { inheritedMarks } from '../../process/marks.js';
import { type ProcessTree, spawnProcessTree } from '../../process/process-tree.js';
import type {
  AcpCreateTerminalRequest,
  AcpHostFacilities,
  AcpTerminalLease,
} from '../../provider/facilities/contracts.js';
import { invalidParams } from '../../provider/facilities/host-calls.js';
import { settlesWithin, untilAborted } from '../../support/deadline.js';
import { codeOf, type ExitStatus } from '../../support/errors.js';
import { lastBytes } from '../../support/text.js';
import type { AcpDiagnostic } from '../../transport/diagnostics.js';
import { environmentFor, type Variables } from '../placements/variables.js';
import { markedLocal } from './local-facilities.js';

const SHUTDOWN_TIMEOUT_MS = 2000;

/** How `localTerminals` starts a command. */
export interface LocalTerminalOptions {
  /** Gives a `command` that has no `args` to `/bin/sh`, as some agents expect. By default it must name a program. */
  readonly shell?: boolean;
  /** Set over the short list of variables that a command inherits. */
  readonly env?: Variables;
  /** `'leave'` spares processes that left the command's process group. Default `'end'`. */
  readonly descendants?: 'end' | 'leave';
  /** Hears of each process that was ended by its mark alone. */
  readonly onDiagnostic?: (diagnostic: AcpDiagnostic) => void;
}

/**
 * Lets the agent run any command on this machine through the host. Spread it into `host`. A command's whole process
 * tree ends with it. These calls are not approvals, so the permission policy does not see them.
 */
export function localTerminals(options: LocalTerminalOptions = {}): Pick<AcpHostFacilities, 'createTerminal'> {
  return markedLocal({
    createTerminal: async (request) => lend(await start(request, options), request.outputByteLimit),
  });
}

async function start(request: AcpCreateTerminalRequest, options: LocalTerminalOptions): Promise<ProcessTree> {
  const { shell, env, descendants = 'end', onDiagnostic } = options;
  const { command, args, cwd = request.workingDirectory } = request;
  try {
    return await spawnProcessTree({
      ...(shell && args.length === 0
        ? { executable: '/bin/sh', args: ['-c', command] }
        : { executable: command, args }),
      cwd,
      env: environmentFor({ ...inheritedMarks(), ...env, ...request.env }),
      shutdownTimeoutMs: SHUTDOWN_TIMEOUT_MS,
      graceMs: 0,
      descendants,
      mark: descendants === 'end',
      onEndedByMark: onDiagnostic,
    });
  } catch (error) {
    throw invalidParams(
      `The command could not be started (${codeOf(error)}). Name one program in command, and give its arguments in args`,
    );
  }
}

function lend(tree: ProcessTree, limit: number): AcpTerminalLease {
  let output = '';
  let truncated = false;
  let exitStatus: ExitStatus | undefined;
  const trim = (): void => {
    const kept = lastBytes(output, limit);
    truncated ||= kept.length < output.length;
    output = kept;
  };
  const streams = [tree.stdout, tree.stderr];
  for (const stream of streams) {
    stream.setEncoding('utf8').on('data', (text: string) => {
      output += text;
      // Trimming copies the text, so it waits until there is as much again.
      if (output.length > 2 * limit) trim();
    });
  }
  tree.stdin.end();

  // The agent reads the output once it hears of the exit, so the last of it has to be in by then.
  const ended = tree.exited.then(async (status) => {
    await settlesWithin(
      Promise.allSettled(streams.map((stream) => finished(stream, { writable: false }))),
      SHUTDOWN_TIMEOUT_MS,
    );
    exitStatus = status;
    return status;
  });
  return {
    output() {
      trim();
      return { output, truncated, exitStatus };
    },
    waitForExit: (signal) => untilAborted(ended, signal),
    kill: () => tree.stop().then(() => ended),
    release: () => tree.stop(),
  };
}
