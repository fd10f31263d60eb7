// Opens many sessions at once. Prints the event loop's longest pause.
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout } from 'node:timers/promises';
import { openSession } from '../dist/session/index.js';

const SESSIONS = 500;
const agent = { command: '/bin/sh', args: [join(import.meta.dirname, 'idle-agent.sh')] };
const open = () => openSession({ agent, permissions: 'all' });

// The first session loads the rest of the library, which is measured elsewhere.
const first = await open();
const delays = monitorEventLoopDelay({ resolution: 1 });
delays.enable();
await setTimeout(10);
const sessions = await Promise.all(Array.from({ length: SESSIONS }, open));
await setTimeout(10);
delays.disable();

await Promise.all([first, ...sessions].map((session) => session.close()));
console.log(JSON.stringify({ pauseMs: delays.max / 1e6 }));
