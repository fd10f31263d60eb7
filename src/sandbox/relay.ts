// The first program inside the sandbox. It starts the agent, and carries loopback connections to the host's socket.
// The agent inherits the standard streams, so its messages do not pass through here.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { lstatSync, readFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { createInterface } from 'node:readline';
import { codeOf } from '../support/errors.js';
import { joinSockets } from './join-sockets.js';
import { type Order, RELAY_FOLDER, type Report, ROUTE_BYTES, SOCKET_NAME } from './relay-messages.js';

const path = `${RELAY_FOLDER}/${SOCKET_NAME}`;
const control = connect(path);
const encode = (report: Report): string => `${JSON.stringify(report)}\n`;

// The agent gets SIGTERM too. If this process left first, the kernel would kill the agent in mid-cleanup.
process.on('SIGTERM', () => {});

for await (const line of createInterface({ input: control })) {
  const order: Order = JSON.parse(line);
  try {
    await (order.kind === 'listen' ? listen(order) : start(order));
    control.write(encode({ kind: 'done' }));
  } catch (error) {
    control.write(encode({ kind: 'failed', code: String(codeOf(error)) }));
  }
}
process.exit(1);

async function listen({ route, host, port }: Extract<Order, { kind: 'listen' }>): Promise<void> {
  const header = Buffer.alloc(ROUTE_BYTES);
  header.writeUIntBE(route, 0, ROUTE_BYTES);
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (inner) => {
    const outer = connect({ path, allowHalfOpen: true });
    outer.write(header);
    joinSockets(inner, outer);
  });
  await once(server.listen(port, host), 'listening');
}

async function start({ executable, args, env, pinned }: Extract<Order, { kind: 'start' }>): Promise<void> {
  assertMounted(pinned);
  const agent = spawn(executable, args, { env, stdio: 'inherit' });
  agent.once('exit', (exitCode, signal) => {
    const status = signal ? { signal } : { exitCode: exitCode ?? 0 };
    control.end(encode({ kind: 'exited', status }), () => process.exit(exitCode ?? 1));
  });
  await once(agent, 'spawn');
}

/** Another agent in the same workspace could swap a folder for a link while the mounts are made, and so misdirect one. */
function assertMounted(pinned: readonly (readonly [string, string])[]): void {
  const decode = (field = ''): string =>
    field.replace(/\\([0-7]{3})/g, (_escape, octal: string) => String.fromCharCode(Number.parseInt(octal, 8)));
  const lines = readFileSync('/proc/self/mountinfo', 'utf8').split('\n');
  const mountPoints = new Set(lines.map((line) => decode(line.split(' ')[4])));
  for (const [point, inode] of pinned) {
    if (!mountPoints.has(point) || String(lstatSync(point, { bigint: true }).ino) !== inode)
      throw Object.assign(new Error(point), { code: 'ESTALE' });
  }
}
