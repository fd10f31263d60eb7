// A web chat for one person, on loopback behind a token. It prints the address to open.
//   node server.ts [--agent claude] [--cwd FOLDER] [--isolate] [--data FOLDER] [--port 3000]
import { mkdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { defineAgent } from 'acp-host/agents';
import { createChatHandler } from 'acp-host/ai-sdk';
import { serveSite } from './site.ts';

const here = import.meta.dirname;
const { values } = parseArgs({
  options: {
    agent: { type: 'string' },
    cwd: { type: 'string' },
    isolate: { type: 'boolean' },
    data: { type: 'string', default: join(here, '.data') },
    port: { type: 'string', default: '3000' },
  },
});
const store = resolve(values.data, 'chats');
const cwd = resolve(values.cwd ?? join(values.data, 'workspace'));
await mkdir(store, { recursive: true, mode: 0o700 });
if (!values.cwd) await mkdir(cwd, { recursive: true });

const demoAgent = defineAgent({
  name: 'demo',
  command: process.execPath,
  args: [join(here, 'demo-agent.js')],
  asking: { kind: 'asks' },
});
const tracking = values.isolate ? { isolate: true } : { trackChanges: { optional: true } };
const chats = createChatHandler({
  // The token has been checked by then. An app with accounts returns the signed-in user's ID.
  authorize: () => 'owner',
  session: () => ({ agent: values.agent ?? demoAgent, cwd, permissions: 'read-only', ...tracking }),
  store,
});

const site = { chats, store, cwd, isolate: values.isolate, agent: values.agent ?? 'demo', port: Number(values.port) };
const { url } = await serveSite(site).catch((error) => {
  if (error.syscall !== 'listen' && error.code !== 'ERR_SOCKET_BAD_PORT') throw error;
  console.error(`Could not listen on port ${values.port}. Choose another with --port. (${error.message})`);
  process.exit(1);
});
console.log(url);
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => chats.close().then(() => process.exit()));
