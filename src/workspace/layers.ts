import type { Delta } from './changes/deltas.js';
import { isSameState } from './merge/compose.js';

/**
 * Joins the changes of turns into as few lists as possible, to be applied in order. A path goes on in the next list
 * where someone else changed it between two turns, since one delta across that gap would include their edit.
 */
export function toLayers(turns: readonly (readonly Delta[])[]): Delta[][] {
  const runsByPath = new Map<string, Delta[]>();
  for (const delta of turns.flat()) {
    const runs = runsByPath.get(delta.path) ?? [];
    const last = runs.at(-1);
    const before = last && isSameState(last.after, delta.before) ? runs.pop()?.before : delta.before;
    if (!isSameState(before, delta.after)) runs.push({ ...delta, before });
    runsByPath.set(delta.path, runs);
  }
  const layers: Delta[][] = [];
  for (const runs of runsByPath.values()) {
    for (const [index, delta] of runs.entries()) {
      layers[index] ??= [];
      layers[index].push(delta);
    }
  }
  return layers;
}
