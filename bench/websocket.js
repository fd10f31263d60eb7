import { LOADS } from './loads.js';
import { median, printTable } from './report.js';

const MAX_SHARE_OF_SDK = 0.5;
const HOSTS = ['over-websocket', 'sdk-over-websocket', 'open-session'];

/** Streams a turn over a WebSocket, beside the SDK's client, and beside our own pipe. */
export function websocket({ rounds, runFresh, misses }) {
  const { size } = LOADS.chunks;
  const runs = Array.from({ length: rounds }, () =>
    HOSTS.map((host) => runFresh('measure.js', host, 'chunks', size).cpuMs),
  );
  const share = median(runs.map(([ours, sdk]) => ours / sdk));
  printTable(
    `CPU for ${LOADS.chunks.title} over a WebSocket`,
    [{}],
    [
      ['`openSession`', () => `${median(runs.map(([ours]) => ours)).toFixed(0)} ms`],
      ['SDK', () => `${median(runs.map(([, sdk]) => sdk)).toFixed(0)} ms`],
      ['Beside the SDK', () => share.toFixed(2)],
      ['Beside a pipe', () => median(runs.map(([ours, , pipe]) => ours / pipe)).toFixed(2)],
    ],
  );
  if (share > MAX_SHARE_OF_SDK)
    misses.push(`streaming over a WebSocket takes over ${MAX_SHARE_OF_SDK} of the SDK's CPU`);
}
