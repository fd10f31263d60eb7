import { type Command, Option } from 'commander';
import type { CopyProgress, OpenSessionOptions } from '../../session/index.js';
import { formatBytes } from '../../support/text.js';
import { usageError } from '../failures.js';
import { collect, notBlank } from '../flag-values.js';
import { screen } from '../view/screen.js';
import type { Format } from '../view/turn-view.js';

/** How often a log says that the copying goes on. A terminal has the spinner. */
const LOG_EVERY_MS = 5000;

export interface IsolateFlags {
  readonly isolate?: boolean;
  readonly isolateExclude?: readonly string[];
  /** `--no-isolate` was typed. */
  readonly leavesCopy?: boolean;
  readonly apply?: boolean;
  readonly branch?: string;
}

export function addIsolateFlags(command: Command): Command {
  return command
    .option('--isolate', 'let the agent work in a private copy of the folder')
    .option('--isolate-exclude <path>', 'a private copy that leaves this path out; repeatable', collect);
}

export function addWayBackFlags(command: Command): Command {
  const branch = new Option('--branch <name>', 'or commit them to this new branch');
  return command
    .option('--apply', 'work in a private copy, and on success merge its changes into the folder')
    .addOption(branch.argParser(notBlank).conflicts('apply'));
}

export function wantsCopy({ isolate, isolateExclude, apply, branch }: IsolateFlags): boolean {
  return Boolean(isolate || isolateExclude || apply || branch);
}

export function isolateOf(
  flags: IsolateFlags,
  onProgress?: (progress: CopyProgress) => void,
): OpenSessionOptions['isolate'] {
  if (!wantsCopy(flags)) return flags.leavesCopy ? false : undefined;
  if (flags.leavesCopy) throw usageError('--no-isolate does not go with --isolate-exclude, --apply or --branch.');
  return { exclude: flags.isolateExclude, onProgress };
}

export function showCopying(format: Format): (progress: CopyProgress) => void {
  let loggedAt = performance.now();
  return ({ files, totalFiles, bytes, totalBytes }) => {
    const words = `Copying the folder: ${files} of ${totalFiles} files, ${formatBytes(bytes)} of ${formatBytes(totalBytes)}`;
    screen.status(files < totalFiles ? words : 'Starting the agent');
    if (screen.canRedraw || format !== 'text' || performance.now() - loggedAt < LOG_EVERY_MS) return;
    loggedAt = performance.now();
    screen.note(words);
  };
}
