// The POSIX shell scripts that run on the other machine. They travel on standard input, never on a command line.
import { invalidOptions } from '../../support/errors.js';
import { quote } from '../../support/text.js';
import type { Launch } from '../placements/placement.js';

/** It means the same in every login shell. `read` takes one line, and leaves the rest of the input to the agent. */
export const READ_SCRIPT = `exec sh -c 'IFS= read -r acp_script && eval "$acp_script"'`;

const TERMINAL_WAIT_SECONDS = 60;

export interface RemoteLaunch extends Pick<Launch, 'args' | 'env' | 'unset' | 'fileFolder' | 'files'> {
  readonly command: string;
  readonly cwd: string;
}

/** What a script says on stderr, after its mark. */
export type Report = 'no-folder' | 'no-program' | 'no-files' | 'ready' | 'ended' | 'unchecked' | 'left';

/**
 * Runs the agent, and ends it and all that carries its mark once it exits or its input does. Without a terminal, sshd
 * sends no signal when a connection drops, so the end of the input is the only sign.
 */
export function agentScript(launch: RemoteLaunch, mark: string): string {
  return oneLine([
    ...preparation(launch, mark),
    'mkfifo "$acp_folder/input" || acp_fail no-files',
    `acp_marked() { grep -ls ${mark}=1 /proc/[0-9]*/environ | cut -d/ -f3; }`,
    'acp_wait() { for acp_try in 1 2 3 4 5 6 7 8 9 10; do [ -n "$(acp_marked)" ] || break; sleep 0.1; done; }',
    'acp_end() { for acp_signal in TERM KILL KILL; do acp_pids=$(acp_marked); [ -n "$acp_pids" ] || break; kill -s $acp_signal $acp_pids 2>/dev/null; acp_wait; done; }',
    // A group of this number exists only if this shell leads it.
    'acp_signal_group() { kill -s $1 -- -$$ 2>/dev/null; }',
    // The listing also holds the short-lived processes that made it, which have gone by the time of the check.
    'acp_find_group() { acp_pids=; for acp_pid in $(grep -ls ") [^Z] [0-9]* $$ " /proc/[0-9]*/stat | cut -d/ -f3); do [ $acp_pid != $$ ] && kill -0 $acp_pid && acp_pids="$acp_pids $acp_pid"; done; [ -n "$acp_pids" ]; }',
    'acp_wait_group() { for acp_try in 1 2 3 4 5 6 7 8 9 10; do acp_find_group || return 0; sleep 0.1; done; return 1; }',
    // This shell is in the group too, and must live to report, so SIGKILL goes to the others one by one.
    'acp_end_group() { acp_signal_group TERM; acp_wait_group || { acp_find_group && kill -s KILL $acp_pids; acp_wait_group; }; }',
    // A handler, unlike an ignored signal, is not handed on to the agent.
    'trap : HUP PIPE TERM',
    'exec 3<&0',
    `{ cat <&3 >"$acp_folder/input"; sleep 1; acp_end; trap '' TERM; acp_signal_group TERM; sleep 2; rm -rf "$acp_folder"; acp_signal_group KILL; } >/dev/null 2>&1 & acp_watcher=$!`,
    // A login script may have printed half a line, which would spoil the agent's first message.
    'echo',
    'acp_say ready',
    // A shell may print the text of a command that a signal ends, so the values stay inside a function.
    `acp_start() { acp_export; export ${mark}=1; exec ${commandLine(launch)}; }`,
    '( acp_start ) <"$acp_folder/input" 3<&-',
    'acp_status=$?',
    // The watcher would soon kill this shell too. Its number is trusted only while it is still in the group.
    '{ acp_find_group; case "$acp_pids " in *" $acp_watcher "*) kill -s KILL $acp_watcher;; esac; } 2>/dev/null',
    '{ rm -rf "$acp_folder"; acp_end; acp_end_group; acp_find_group; } 2>/dev/null',
    'acp_pids=$(echo $acp_pids $(acp_marked))',
    'if [ ! -r /proc/$$/environ ]; then acp_say unchecked; elif [ -n "$acp_pids" ]; then acp_say left $acp_pids; else acp_say ended; fi',
    'exit $acp_status',
  ]);
}

/** Leaves a script that runs the launch once, for a second connection whose input is a terminal. */
export function terminalScript(launch: RemoteLaunch, mark: string): string {
  const steps = [
    `rm -rf ${word(launch.fileFolder)}`,
    `cd -- ${word(launch.cwd)} || exit`,
    exportsOf(launch.env),
    `exec ${commandLine(launch)}`,
  ];
  return oneLine([
    ...preparation({ ...launch, files: new Map([['run', oneLine(steps)]]) }, mark),
    // The script holds the variables' values, so it must not stay if the second connection is never made.
    `{ acp_try=0; while [ -d "$acp_folder" ] && [ $((acp_try += 1)) -le ${TERMINAL_WAIT_SECONDS} ]; do sleep 1; done; rm -rf "$acp_folder"; } >/dev/null 2>&1 & acp_say ready`,
    'acp_say ended',
  ]);
}

function preparation({ command, cwd, env, unset = [], fileFolder, files }: RemoteLaunch, mark: string): string[] {
  const writes = [...files].map(([name, content]) => ` && printf %s ${word(content)} >"$acp_folder"/${word(name)}`);
  return [
    `acp_folder=${word(fileFolder)}`,
    `acp_say() { printf '\\n%s\\n' "${mark} $*" >&2; }`,
    'acp_fail() { rm -rf "$acp_folder"; acp_say $1; exit 1; }',
    `acp_export() { ${unset.map((name) => `unset -v ${word(name)}; `).join('')}${exportsOf(env)}; }`,
    `cd -- ${word(cwd)} 2>/dev/null || acp_fail no-folder`,
    `( acp_export; acp_path=$(command -v -- ${word(command)}) && [ -x "$acp_path" ] ) || acp_fail no-program`,
    `( umask 077; mkdir "$acp_folder"${writes.join('')} ) || acp_fail no-files`,
  ];
}

function oneLine(steps: readonly string[]): string {
  // A command substitution drops a final line feed, so a dot follows it and is then removed.
  return `acp_newline=$(printf '\\n.'); acp_newline=\${acp_newline%.}; ${steps.join('; ')}\n`;
}

/** Some shells read a first word that begins with a dash as an option of `exec`. */
function commandLine({ command, args }: RemoteLaunch): string {
  if (command.startsWith('-')) throw invalidOptions(`The command ${quote(command)} begins with a dash. Give its path.`);
  return [command, ...args].map(word).join(' ');
}

function exportsOf(env: RemoteLaunch['env']): string {
  const exports = Object.entries(env).map(([name, value]) => {
    if (/^(?!acp_)[A-Za-z_]\w*$/.test(name)) return `export ${name}=${word(value)}`;
    throw invalidOptions(
      `The variable ${quote(name)} cannot be set over SSH. Use letters, digits and "_" in its name.`,
    );
  });
  return exports.join('; ') || ':';
}

/** Any text as one word of a one-line script. */
function word(text: string): string {
  if (text.includes('\0')) throw invalidOptions('A NUL character cannot be passed to a program.');
  return `'${text.replaceAll("'", `'"'"'`).replaceAll('\n', `'"$acp_newline"'`)}'`;
}
