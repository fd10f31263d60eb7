// Starts a Temporal server on loopback and the processes around it, and stops exactly those.
import { fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';

export const SECRET = 'sk-only-the-worker-has-this';

/** A server that keeps its state `inMemory` cannot be restarted. */
export async function startFleet({ inMemory = false } = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'acp-host-fleet-')));
  const port = await freePort();
  const address = `127.0.0.1:${port}`;
  const children = [];
  const own = (child) => children[children.push(child) - 1];

  function startServer() {
    const flags = ['--headless', '--ip', '127.0.0.1', '--port', port, '--log-level', 'never'];
    const args = ['server', 'start-dev', ...flags, ...(inMemory ? [] : ['--db-filename', join(folder, 'temporal.db')])];
    return own(
      spawn('temporal', args, {
        env: { PATH: process.env.PATH, HOME: folder },
        stdio: ['ignore', 'ignore', 'inherit'],
      }),
    );
  }

  function startProcess(script, settings) {
    const argument = JSON.stringify({ address, folder, ...settings });
    return own(fork(new URL(`processes/${script}.mjs`, import.meta.url), [argument], { execArgv: [] }));
  }

  let server = startServer();
  const connection = await connect(address, server);
  return {
    folder,
    address,
    connection,
    client: new Client({ connection }),
    startProcess,
    async startWorker(name, settings) {
      const worker = startProcess('worker', { name, targets: ['agent'], capacity: 2, secret: SECRET, ...settings });
      const [message] = await Promise.race([once(worker, 'message'), once(worker, 'exit')]);
      if (!message?.ready) throw new Error(`The worker ${name} did not start.`);
      return worker;
    },
    async restartServer() {
      await kill(server);
      server = startServer();
      await (await connect(address, server)).close();
    },
    /** Every prompt that any agent has received. */
    journal() {
      const lines = readFileSync(join(folder, 'journal'), { encoding: 'utf8', flag: 'a+' }).split('\n');
      return lines.slice(0, -1).map((line) => JSON.parse(line));
    },
    async stop() {
      await connection.close();
      for (const child of children.reverse()) await kill(child);
      rmSync(folder, { recursive: true, maxRetries: 3 });
    },
  };
}

export async function kill(child, signal = 'SIGKILL') {
  if (child.exitCode !== null || child.signalCode !== null) return;
  child.kill(signal);
  await once(child, 'exit');
}

async function freePort() {
  const listener = createServer().listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const { port } = listener.address();
  await once(listener.close(), 'close');
  return port;
}

async function connect(address, server) {
  const connection = Connection.lazy({ address, interceptors: [] });
  for (let tries = 0; tries < 600 && server.exitCode === null; tries++) {
    const described = await connection.workflowService.describeNamespace({ namespace: 'default' }).catch(() => {});
    if (described) return connection.close().then(() => Connection.connect({ address }));
    await pause(100);
  }
  await kill(server);
  throw new Error('The Temporal server did not start.');
}
