// Any interleaving of steering and queueing with cancels, endings and the loss of the agent.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { openSession } from 'acp-host';
import fc from 'fast-check';
import { expect } from 'vitest';
import { temporaryFolder } from '../testing/temporary-folder';

const AGENT = fileURLToPath(new URL('./steerable-agent.mjs', import.meta.url));
const TIMES_HEARD = { sent: [1], unsent: [0], unknown: [0, 1] };

const action = fc.constantFrom(...'queue queue interrupt steer steer steer cancel finish finish tick tick'.split(' '));
const step = fc.tuple(fc.oneof({ arbitrary: action, weight: 30 }, fc.constantFrom('die', 'close')), fc.nat());
const schedules = fc.array(step, { minLength: 4, maxLength: 24, size: 'max' });

/** Runs seeded schedules, each on a new agent from `open`. Returns the fates that occurred, such as "steer unsent". */
export async function checkMessages(open, seed, numRuns) {
  const seen = new Set<string>();
  const property = fc.asyncProperty(schedules, async (steps) => {
    for (const fate of await runMessages(await open(), steps)) seen.add(fate);
  });
  await fc.assert(property, { seed, numRuns });
  return [...seen];
}

/** A real child. Only that process is ever signalled, and not once it has been killed or closed. */
export async function openChild() {
  const file = join(temporaryFolder(), 'heard');
  writeFileSync(file, '');
  const session = await openSession({ agent: { command: process.execPath, args: [AGENT, file] }, permissions: 'all' });
  const pid = Number(session.agent.reportedName);
  return {
    session,
    finish: () => process.kill(pid, 'SIGUSR2'),
    die: () => process.kill(pid, 'SIGKILL'),
    tick: () => sleep(2),
    heard: () => readFileSync(file, 'utf8').split('\n'),
  };
}

export async function runMessages({ session, heard, finish, die, tick }, steps) {
  const turns = [];
  const fates: [string, Promise<string>][] = [];
  let isAlive = true;
  for (const [index, [name, pick]] of steps.entries()) {
    const text = `${name} ${index}`;
    const turn = turns[pick % turns.length];
    if (name === 'queue' || name === 'interrupt') {
      turns.push(session.prompt(text, { ifBusy: name }));
      fates.push([text, fateOfPrompt(turns.at(-1))]);
    } else if (name === 'steer' && turn) fates.push([text, fateOfSteering(turn, text)]);
    else if (name === 'cancel') void turn?.cancel();
    else if (name === 'close') await session.close();
    else if (name === 'finish' && isAlive) finish();
    else if (name === 'die' && isAlive) die();
    isAlive &&= name !== 'die' && name !== 'close';
    if (name === 'tick' || pick % 3 === 0) await tick();
  }
  await session.close();

  const messages = heard();
  const seen: string[] = [];
  for (const [text, pending] of fates) {
    const fate = await pending;
    seen.push(`${text.split(' ')[0]} ${fate}`);
    expect(TIMES_HEARD[fate], `${text} was ${fate}`).toContain(messages.filter((each) => each === text).length);
  }
  const queued = messages.filter((text) => text.startsWith('queue')).map((text) => Number(text.split(' ')[1]));
  expect(queued).toEqual(queued.toSorted((one, other) => one - other));
  expect(messages).not.toContain('two prompts at once');
  return seen;
}

function fateOfPrompt(turn) {
  return turn.result.then(
    ({ reason }) => (reason === 'not_dispatched' ? 'unsent' : 'sent'),
    ({ outcome }) => outcome ?? 'unsent',
  );
}

function fateOfSteering(turn, text) {
  return turn.steer(text).then(
    (taken) => (taken ? 'sent' : 'unsent'),
    () => 'unknown',
  );
}
