// Draws docs/images/chat.svg from a real chat with the demo agent. It needs a build, git, and util-linux's `script`.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import xterm from '@xterm/headless';
import { join as joinWords } from 'shlex';

const [COLUMNS, ROWS] = [92, 40];
const [CELL_WIDTH, CELL_HEIGHT, MARGIN] = [8.4, 19, 18];
const COLOURS = { 1: '#ff7b72', 2: '#7ee787', 3: '#e3b341', 6: '#79c0ff' };
const TIMEOUT_MS = 30_000;

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const terminal = new xterm.Terminal({ cols: COLUMNS, rows: ROWS, allowProposedApi: true });
const home = mkdtempSync(join(tmpdir(), 'demo-'));
const cwd = join(home, 'app');
mkdirSync(cwd);
writeFileSync(join(cwd, 'greeting.txt'), 'Good morning.\n');

const agent = joinWords([process.execPath, here('../examples/demo-agent.js')]);
const chat = joinWords([process.execPath, here('../dist/cli/main.js'), 'chat', '--command', agent, '--like', 'cline']);
const child = spawn('script', ['-qefc', `stty cols ${COLUMNS} rows ${ROWS}; exec ${chat}`, '/dev/null'], {
  cwd,
  env: { PATH: process.env.PATH, HOME: home, TERM: 'xterm-256color', SHELL: '/bin/sh' },
});
const closed = once(child, 'close');
child.stdout.on('data', (bytes) => terminal.write(bytes));
try {
  await after(/›$/, 'Add a greeting to @greeting.txt\r');
  await after(/Allow this\?.*Deny/s, '\x1b[A\r');
  await after(/see \/diff\n›$/, '/diff\r');
  await after(/Changed on disk.*›$/s, '');
  writeFileSync(here('../docs/images/chat.svg'), drawScreen());
  child.stdin.write('\x04');
} catch (error) {
  child.kill();
  throw error;
} finally {
  await closed;
  rmSync(home, { recursive: true });
}

function readRows() {
  const { active } = terminal.buffer;
  return Array.from({ length: active.baseY + active.cursorY + 1 }, (_, row) => active.getLine(row));
}

async function after(pattern, keys) {
  const deadline = Date.now() + TIMEOUT_MS;
  const text = () =>
    readRows()
      .map((row) => row.translateToString().trimEnd())
      .join('\n');
  while (!pattern.test(text())) {
    if (Date.now() > deadline) throw new Error(`The screen never matched ${pattern}:\n${text()}`);
    await delay(20);
  }
  child.stdin.write(keys);
}

function drawScreen() {
  const rows = readRows();
  const [width, height] = [Math.ceil(COLUMNS * CELL_WIDTH) + 2 * MARGIN, rows.length * CELL_HEIGHT + 2 * MARGIN];
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img">
<title>acp-host chat with the scripted demo agent: an approval, a plan and the real diff</title>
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
