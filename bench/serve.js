import { LOADS } from './loads.js';
import { median, printTable } from './report.js';

/** Streams turns through `acp-host serve`, and through a plain relay on the SDK. Only the one in the middle is measured. */
export function serve({ rounds, runFresh, misses }) {
  const rows = ['chunks', 'tools'].map((load) => {
    const { title, size } = LOADS[load];
    const runs = Array.from({ length: rounds }, () =>
      ['serve', 'relay'].map((middle) => runFresh('serve-editor.js', middle, load, size)),
    );
    return { title, runs, share: median(runs.map(([ours, relay]) => ours / relay)) };
  });
  printTable('CPU between an editor and its agent', rows, [
    ['`serve`', ({ runs }) => `${median(runs.map(([ours]) => ours)).toFixed(0)} ms`],
    ['SDK relay', ({ runs }) => `${median(runs.map(([, relay]) => relay)).toFixed(0)} ms`],
    ['Beside the relay', ({ share }) => share.toFixed(2)],
  ]);
  for (const { title, share } of rows)
    if (share >= 1) misses.push(`${title}: serve costs more than a relay on the SDK`);
}
