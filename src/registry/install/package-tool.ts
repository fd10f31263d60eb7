import { resolve } from 'node:path';
import { AcpRegistryError } from '../../installations/errors.js';
import { spawnProcessTree } from '../../process/process-tree.js';
import { untilAborted } from '../../support/deadline.js';
import type { ExitStatus } from '../../support/errors.js';
import { findProgram } from '../../support/find-program.js';
import { lastBytes, quote } from '../../support/text.js';
import type { Job } from './options.js';

const OUTPUT_TAIL_BYTES = 8192;

/** Runs npm or uv until it exits. Whether it succeeds, fails or is aborted, no process of it is left running. */
export async function runPackageTool(
  tool: 'npm' | 'uv',
  args: readonly string[],
  variables: Readonly<Record<string, string>>,
  job: Job,
): Promise<void> {
  const inherited = Object.entries(job.env ?? process.env).filter(
    (pair): pair is [string, string] => pair[1] !== undefined,
  );
  const env = { ...Object.fromEntries(inherited), ...variables };
  const executable = env.PATH ? await findProgram(tool, env.PATH) : undefined;
  if (!executable) {
    throw new AcpRegistryError('registry_tool_missing', `This agent is installed with ${tool}. Put ${tool} on PATH.`);
  }

  job.onProgress?.({ phase: 'package' });
  job.signal.throwIfAborted();
  const tree = await spawnProcessTree({
    executable: resolve(executable),
    args,
    cwd: job.payload,
    env,
    shutdownTimeoutMs: 2000,
    graceMs: 0,
    descendants: 'end',
  });
  let output = '';
  for (const stream of [tree.stdout, tree.stderr]) {
    stream.setEncoding('utf8').on('data', (text: string) => {
      output = lastBytes(output + text, OUTPUT_TAIL_BYTES);
    });
  }
  tree.stdin.end();

  let exitStatus: ExitStatus;
  try {
    exitStatus = await untilAborted(tree.exited, job.signal);
  } finally {
    await tree.stop();
  }
  if (exitStatus.exitCode === 0) return;
  const ending = exitStatus.signal ?? `exit code ${exitStatus.exitCode}`;
  const message = `${tool} could not install ${quote(args.at(-1) ?? '')} (${ending}). Its output tells why.`;
  throw new AcpRegistryError('registry_package_failed', message, { exitStatus, stderr: output });
}

/** Picks the package's only program, or else the one that is named after the package. */
export function chooseProgram(packageName: string, programs: ReadonlyMap<string, string>, wanted: string): string {
  const [only, ...others] = new Set(programs.values());
  const chosen = others.length === 0 ? only : programs.get(wanted);
  if (chosen !== undefined) return chosen;
  const offered =
    only === undefined ? 'no program' : `the programs ${quote([...programs.keys()].join(', '))}, and none has its name`;
  throw new AcpRegistryError('registry_executable_missing', `${packageName} has ${offered}. Tell its publisher.`);
}
