// Starts a command, names both processes on stderr, and then does what its prompt says.
import { spawn } from 'node:child_process';
import { serveScriptedAgent } from 'acp-host/testing';

const [stallAt] = process.argv.slice(2);
const command = spawn('/bin/sleep', ['60'], { stdio: 'ignore' });
command.unref();

function announce(call) {
  call.stderr(`${JSON.stringify([process.pid, command.pid])}\n`);
  return stallAt ? call.hang('forever') : undefined;
}

await serveScriptedAgent({
  handlers: { [stallAt ?? 'initialize']: announce },
  turns: [(turn) => (turn.text === 'ask' ? turn.ask({ title: 'Edit' }) : turn.flood({ ignoreCancel: true }))],
});
