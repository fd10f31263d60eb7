// A host with many idle sessions. It answers each message with the CPU that the step took.
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { openSession } from '../dist/session/index.js';

const agent = { command: '/bin/sh', args: [join(import.meta.dirname, 'idle-agent.sh')] };
const sessions = [];
const STEPS = {
  async open(count) {
    while (sessions.length < count) sessions.push(await openSession({ agent, permissions: 'all' }));
  },
  idle: (seconds) => setTimeout(seconds * 1000),
  close: () => Promise.all(sessions.map((session) => session.close())),
};

process.on('message', async ({ step, amount }) => {
  const before = process.cpuUsage();
  await STEPS[step](amount);
  const { user, system } = process.cpuUsage(before);
  process.send((user + system) / 1000);
});
