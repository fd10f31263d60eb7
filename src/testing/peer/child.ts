import { fileURLToPath } from 'node:url';

/** How to start a test agent as a child process. `command` is absolute. */
export interface TestAgentCommand {
  readonly command: string;
  readonly args: string[];
}

export function childCommand(program: URL, argument: string): TestAgentCommand {
  return { command: process.execPath, args: [fileURLToPath(program), argument] };
}
