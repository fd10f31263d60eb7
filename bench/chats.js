import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { chatApprovals } from './chats-approvals.js';
import { NOISE, printTable } from './report.js';

const CHATS = 200;
/** Each agent sends 20 of these a second, which is about the pace of a model. */
const CHUNKS = 200;
const CHUNK = 'Nineteen characters';

export async function chats({ home, against, baseline, misses }) {
  const [ours, theirs] = [await measure(import.meta.dirname, home), await measure(baseline, home)];
  const kibibytes = (bytes) => `${(bytes / 1024).toFixed(0)} KiB`;
  printTable(
    `The host's cost for each of ${CHATS} chats that stream at once`,
    [
      { title: 'Now', ...ours },
      { title: against, ...theirs },
    ],
    [
      ['CPU to open', ({ openingMs }) => `${openingMs.toFixed(1)} ms`],
      [`CPU for a turn of ${CHUNKS} chunks`, ({ streamingMs }) => `${streamingMs.toFixed(1)} ms`],
      ['Heap', ({ heap }) => kibibytes(heap)],
      ['Resident memory', ({ resident }) => kibibytes(resident)],
    ],
  );
  if (ours.heap > theirs.heap * NOISE) misses.push(`A chat takes more heap than at ${against}.`);
  await chatApprovals({ home, misses });
}

/** Streams a turn in many chats at once, over HTTP. The host is a process of its own, so only its cost counts. */
async function measure(bench, parent) {
  const home = mkdtempSync(join(parent, 'chats-'));
  console.error(`${CHATS} chats that stream at once…`);
  const options = { cwd: home, env: { HOME: home, PATH: process.env.PATH }, execArgv: ['--expose-gc'] };
  const host = fork(join(bench, 'chats-host.js'), [CHATS, CHUNKS, CHUNK], options);
  const exited = once(host, 'exit');
  const died = exited.then(() => Promise.reject(new Error('The host of the chats exited.')));
  async function ask(step) {
    host.send(step);
    return (await Promise.race([once(host, 'message'), died]))[0];
  }

  try {
    const url = await ask('listen');
    // One chat first, so that the code which loads on first use is not charged to the others.
    await stream(url, 'first', 'Open', 0);
    const empty = await ask('weigh');
    const ids = Array.from({ length: CHATS }, (_, index) => `chat-${index}`);
    const openingStart = await ask('time');
    for (const id of ids) await stream(url, id, 'Open', 0);
    const streamingStart = await ask('time');

    let halfway = 0;
    let weighing;
    const onHalfway = () => {
      if (++halfway === CHATS) weighing = ask('weigh');
    };
    const spans = await Promise.all(ids.map((id) => stream(url, id, 'Stream', CHUNKS, onHalfway)));
    const busy = await weighing;
    const streamingMs = (await ask('time')) - streamingStart - busy.cpuMs;
    if (Math.min(...spans.map(({ endedAt }) => endedAt)) < Math.max(...spans.map(({ halfwayAt }) => halfwayAt)))
      throw new Error('A chat ended before all were halfway, so they did not stream at once.');

    return {
      openingMs: (streamingStart - openingStart) / CHATS,
      streamingMs: streamingMs / CHATS,
      heap: (busy.heapUsed - empty.heapUsed) / CHATS,
      resident: (busy.rss - empty.rss) / CHATS,
    };
  } finally {
    if (host.connected) host.disconnect();
    await died.catch(() => {});
  }
}

/** Sends a message, and fails unless the whole answer arrives. */
async function stream(url, id, text, chunks, onHalfway) {
  const body = JSON.stringify({ id, messages: [{ id: text, role: 'user', parts: [{ type: 'text', text }] }] });
  const response = await fetch(url, { method: 'POST', headers: { 'x-user': id }, body });
  let [answer, rest] = ['', ''];
  let outcome;
  let halfwayAt;
  for await (const piece of response.body.pipeThrough(new TextDecoderStream())) {
    const events = (rest + piece).split('\n\n');
    rest = events.pop();
    for (const event of events.filter((each) => each.startsWith('data: {'))) {
      const { delta = '', messageMetadata } = JSON.parse(event.slice('data: '.length));
      answer += delta;
      outcome ??= messageMetadata?.outcome;
    }
    if (halfwayAt || answer.length < (chunks * CHUNK.length) / 2) continue;
    halfwayAt = performance.now();
    onHalfway?.();
  }
  if (outcome !== 'completed' || answer !== CHUNK.repeat(chunks))
    throw new Error(`${id} did not get its whole answer.`);
  return { halfwayAt, endedAt: performance.now() };
}
