// The plainest relay on the official SDK: `node serve-relay.js <command> <args…>`.
import { spawn } from 'node:child_process';
import { Readable, Writable } from 'node:stream';
import * as acp from '@agentclientprotocol/sdk';

const streamOf = (output, input) => acp.ndJsonStream(Writable.toWeb(output), Readable.toWeb(input));
const [command, ...args] = process.argv.slice(2);
const child = spawn(command, args, { stdio: ['pipe', 'pipe', 'inherit'] });
let lastSent;

const { agent } = acp
  .client()
  .onNotification('session/update', ({ params }) => {
    lastSent = client.notify('session/update', params);
  })
  .connect(streamOf(child.stdin, child.stdout));

const relay = acp.agent();
for (const method of ['initialize', 'session/new', 'session/prompt'])
  relay.onRequest(method, ({ params }) => agent.request(method, params).finally(() => lastSent));
const { client } = relay.connect(streamOf(process.stdout, process.stdin));
process.stdin.on('end', () => child.stdin.end());
