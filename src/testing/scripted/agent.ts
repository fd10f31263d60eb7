import { invalidOptions } from '../../support/errors.js';
import { formatBytes } from '../../support/text.js';
import { SCRIPTED_PROGRAM } from '../child-programs.js';
import { childCommand, type TestAgentCommand } from '../peer/child.js';
import { inProcessAgent, type TestAgent } from '../peer/in-process.js';
import { processStdio, type Serve } from '../peer/stdio.js';
import { parseScript } from './parse-script.js';
import { serveScript } from './serve.js';
import type { Script } from './types.js';

// Linux refuses a single argument of 128 KiB.
const MAX_ARGUMENT_BYTES = 120 * 1024;
const USE_A_FILE = 'Call serveScriptedAgent() in a file of your own, and start that file instead.';

/** An ACP agent that follows `script` inside this process. Its sessions are `session-1`, `session-2` and so on. */
export function scriptedAgent(script: Script = {}): TestAgent {
  return inProcessAgent(serverOf(script));
}

/** Makes this process an ACP agent that follows `script`. Resolves when the host closes stdin. */
export function serveScriptedAgent(script: Script = {}): Promise<void> {
  return serverOf(script)(processStdio());
}

/** The command that starts a scripted agent as a child process. The script must be plain data. */
export function scriptedAgentCommand(script: Script = {}): TestAgentCommand {
  const json = JSON.stringify(parseScript(script), (_key, value: unknown) => {
    if (typeof value !== 'function' && !(value instanceof Uint8Array)) return value;
    throw invalidOptions(`A function or a byte array cannot be passed to a child process. ${USE_A_FILE}`);
  });
  const bytes = Buffer.byteLength(json);
  if (bytes > MAX_ARGUMENT_BYTES) {
    const limit = formatBytes(MAX_ARGUMENT_BYTES);
    throw invalidOptions(`The script is ${formatBytes(bytes)}; the limit for a command is ${limit}. ${USE_A_FILE}`);
  }
  return childCommand(SCRIPTED_PROGRAM, json);
}

function serverOf(script: Script): Serve {
  const parsed = parseScript(script);
  let sessions = 0;
  return (stdio) => serveScript(parsed, stdio, () => `session-${++sessions}`);
}
