// Draws docs/images/demo.svg from a real run of `npm start`. It needs a build, git, and util-linux's `script`.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import xterm from '@xterm/headless';
import { join as joinWords } from 'shlex';

const [COLUMNS, ROWS] = [104, 40];
const [CELL_WIDTH, CELL_HEIGHT, MARGIN] = [8.4, 19, 18];
const COLOURS = { 1: '#ff7b72', 2: '#7ee787', 3: '#e3b341', 6: '#79c0ff' };

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const terminal = new xterm.Terminal({ cols: COLUMNS, rows: ROWS, allowProposedApi: true });
const demo = joinWords([process.execPath, here('../examples/demo.js')]);
const output = execFileSync('script', ['-qefc', `stty cols ${COLUMNS} rows ${ROWS}; exec ${demo}`, '/dev/null'], {
  env: { PATH: process.env.PATH, HOME: process.env.HOME, TERM: 'xterm-256color', SHELL: '/bin/sh' },
});
terminal.write(output, () => writeFileSync(here('../docs/images/demo.svg'), drawScreen()));

function readRows() {
  const { active } = terminal.buffer;
  return Array.from({ length: active.baseY + active.cursorY - 1 }, (_, row) => active.getLine(row));
}

function drawScreen() {
  const rows = readRows();
  const [width, height] = [Math.ceil(COLUMNS * CELL_WIDTH) + 2 * MARGIN, rows.length * CELL_HEIGHT + 2 * MARGIN];
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img">
<title>A scripted agent fixes a test in a private copy, on its second try, and the fix is applied</title>
<rect width="100%" height="100%" rx="8" fill="#0d1117"/>
<g font-family="ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="14" fill="#e6edf3">
${rows.flatMap(drawRow).join('\n')}
</g>
</svg>
`;
}

/** Each run of one style starts at its own column, so that rows line up in any font. */
function drawRow(row, index) {
  const runs = [];
  for (let column = 0; column < COLUMNS; column++) {
    const cell = row.getCell(column);
    const character = cell.getChars() || ' ';
    const style = styleOf(cell);
    const last = runs.at(-1);
    if (last?.style === style && !last.text.endsWith('  ')) last.text += character;
    else if (character !== ' ') runs.push({ column, style, text: character });
  }
  const y = MARGIN + 14 + index * CELL_HEIGHT;
  return runs.map(({ column, style, text }) => {
    const escaped = text.trimEnd().replace(/[<&]/g, (character) => `&#${character.charCodeAt(0)};`);
    return `<text x="${(MARGIN + column * CELL_WIDTH).toFixed(1)}" y="${y}"${style}>${escaped}</text>`;
  });
}

function styleOf(cell) {
  const colour = cell.isFgDefault() ? undefined : (COLOURS[cell.getFgColor()] ?? '#8b949e');
  return [colour && ` fill="${colour}"`, cell.isBold() && ' font-weight="bold"', cell.isDim() && ' opacity="0.65"']
    .filter(Boolean)
    .join('');
}
