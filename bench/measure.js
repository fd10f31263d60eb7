// One measurement, in a process of its own: `node measure.js <host> <load> <size>`. Prints a line of JSON.
import { deepStrictEqual } from 'node:assert';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { LOADS } from './loads.js';

/** Lets the compiler and the collector finish what start-up gave them, so that no host pays for it in the turn. */
const SETTLE_MS = 100;

const [host, load, size] = process.argv.slice(2);
const atStart = cpuMs();
const startedAt = performance.now();
const { open } = await import(`./hosts/${host}.js`);
const received = { events: 0, characters: 0, tools: 0, approvals: 0 };
const agent = { command: process.execPath, args: [join(import.meta.dirname, 'agent.js'), load, size] };
const session = await open(agent, received);
const openingMs = cpuMs() - atStart;
const openingWallMs = performance.now() - startedAt;
await setTimeout(SETTLE_MS);

const before = cpuMs();
const stopReason = await session.runTurn();
const turnMs = cpuMs() - before;

const { events, ...counted } = received;
await session.close();
deepStrictEqual({ stopReason, ...counted }, { stopReason: 'end_turn', ...LOADS[load].expected(Number(size)) });
console.log(JSON.stringify({ cpuMs: turnMs, openingMs, openingWallMs, events }));

/** Of all threads, so the collector and the compiler count. The agent's is not included. */
function cpuMs() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}
