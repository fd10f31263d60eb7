// The server that chats.js measures: `node chats-host.js <chats> <chunks> <chunk>`.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createChatHandler } from '../dist/ai-sdk/index.js';

const [count, ...turn] = process.argv.slice(2);
const chats = createChatHandler({
  authorize: (request) => request.headers.get('x-user'),
  session: () => ({ agent: { command: 'bash', args: [join(import.meta.dirname, 'chats-agent.sh'), ...turn] } }),
  store: 'chats',
  limits: { maxSessions: Number(count) + 1 },
});
const server = createServer(async (incoming, outgoing) => {
  const { method, headers } = incoming;
  const response = await chats.fetch(
    new Request('http://localhost/', { method, headers, body: incoming, duplex: 'half' }),
  );
  outgoing.writeHead(response.status, Object.fromEntries(response.headers));
  await pipeline(Readable.fromWeb(response.body), outgoing);
});

const steps = {
  async listen() {
    await once(server.listen(0, '127.0.0.1'), 'listening');
    return `http://127.0.0.1:${server.address().port}/`;
  },
  time() {
    const { user, system } = process.cpuUsage();
    return (user + system) / 1000;
  },
  /** Also gives the CPU that its forced collection took, which is no cost of the chats. */
  weigh() {
    const before = steps.time();
    globalThis.gc();
    return { ...process.memoryUsage(), cpuMs: steps.time() - before };
  },
};
process.on('message', async (step) => process.send(await steps[step]()));
process.on('disconnect', () => chats.close().then(() => process.exit()));
