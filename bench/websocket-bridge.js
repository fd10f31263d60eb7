// Puts any agent behind a WebSocket on loopback, in a process of its own, so that the host is measured alone.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { WebSocketServer } from 'ws';

/** Serves one connection, and ends with it. */
export async function bridge({ command, args }) {
  const child = spawn(process.execPath, [import.meta.filename, command, ...args], {
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const [port] = await once(child.stdout, 'data');
  return `ws://127.0.0.1:${port}/acp`;
}

async function serve(command, args) {
  process.stdin.on('end', () => process.exit()).resume();
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0 });
  await once(server, 'listening');
  process.stdout.write(String(server.address().port));
  const [socket, request] = await once(server, 'connection');
  const agent = spawn(command, args, { stdio: ['pipe', 'pipe', 'inherit'] });
  socket.on('message', (message) => agent.stdin.write(`${message}\n`)).on('close', () => process.exit());

  let rest = '';
  for await (const chunk of agent.stdout.setEncoding('utf8')) {
    const lines = chunk.split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop();
    // One write for many frames. With a write for each, system calls would hide the differences between hosts.
    request.socket.cork();
    for (const line of lines) socket.send(line);
    request.socket.uncork();
    if (request.socket.writableNeedDrain) await once(request.socket, 'drain');
  }
}

if (process.argv[1] === import.meta.filename) await serve(process.argv[2], process.argv.slice(3));
