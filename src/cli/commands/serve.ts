import type { Command } from 'commander';
import { usageError } from '../failures.js';
import { exitOnceStopped, stopReason, stopSignal } from '../interrupts.js';
import { addServeFlags, ServeSettings } from '../serve/flags.js';

export function addServeCommand(program: Command): void {
  addServeFlags(program.command('serve').description('be an ACP agent on stdio, for an editor')).action(run);
}

async function run(_typed: unknown, command: Command): Promise<void> {
  const settings = new ServeSettings(command);
  if (settings.typed.login) return (await import('./login.js')).login(await settings.forSignIn());
  if (process.stdin.isTTY) throw usageError('serve speaks ACP to an editor, which starts it. On a terminal, use chat.');
  // `--help` loads every command, and should not pay for the server.
  const [{ serve }, { createBackend }] = await Promise.all([
    import('../../server/index.js'),
    import('../serve/backend.js'),
  ]);
  try {
    await serve(await createBackend(settings), process.stdin, process.stdout, stopSignal);
    process.exitCode = stopReason()?.exitCode;
  } finally {
    process.stdin.destroy();
    exitOnceStopped();
  }
}
