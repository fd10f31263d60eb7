/** Equal costs differ by this much between two sets of runs. */
export const NOISE = 1.1;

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
