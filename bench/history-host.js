// Resumes one conversation with its transcript: `node history-host.js <messages> <maxEntries>`. Prints a line of JSON.
import { deepStrictEqual } from 'node:assert';
import { join } from 'node:path';
import { openSession } from '../dist/session/index.js';

const [messages, maxEntries] = process.argv.slice(2).map(Number);

async function open(size) {
  const before = process.cpuUsage();
  const session = await openSession({
    agent: {
      command: process.execPath,
      args: [join(import.meta.dirname, 'agent.js'), 'history', `${size}`],
      name: 'a',
    },
    resume: { version: 1, agent: 'a', cwd: process.cwd(), conversationId: 'session-1' },
    transcript: { maxEntries },
    permissions: 'all',
  });
  const { user, system } = process.cpuUsage(before);
  const { entries, dropped } = session.transcript;
  await session.close();
  deepStrictEqual([entries.length, dropped.entries], [Math.min(size, maxEntries), Math.max(0, size - maxEntries)]);
  return (user + system) / 1000;
}

// The first opening loads and compiles the code. The next shows what an opening costs whatever its history.
await open(1000);
const fixedMs = await open(1);
console.log(JSON.stringify({ fixedMs, cpuMs: await open(messages) }));
