/** Equal costs differ by this much between two sets of runs. */
export const NOISE = 1.1;
/** The most that anything may cost, in multiples of the commit that it is compared with. */
export const MAX_BASELINE_RATIO = 1.15;

/** Measures two things in each round, and swaps their order each time, so that neither gains from going first. */
export function measurePairs(rounds, ours, theirs) {
  return Array.from({ length: rounds }, (_, round) => (round % 2 ? [ours(), theirs()] : [theirs(), ours()].reverse()));
}

export function medianRatio(pairs) {
  return median(pairs.map(([ours, theirs]) => ours / theirs));
}

export function median(numbers) {
  const sorted = numbers.toSorted((one, other) => one - other);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export function printTable(heading, results, columns) {
  const all = results.length > 1 ? [['Load', ({ title }) => title], ...columns] : columns;
  const rows = [all.map(([name]) => name), ...results.map((result) => all.map(([, cell]) => String(cell(result))))];
  const widths = all.map((_column, index) => Math.max(...rows.map((row) => row[index].length)));
  rows.splice(
    1,
    0,
    widths.map((width) => '-'.repeat(width)),
  );
  console.log(`\n${heading}\n`);
  for (const row of rows) console.log(`| ${row.map((cell, index) => cell.padEnd(widths[index])).join(' | ')} |`);
}
