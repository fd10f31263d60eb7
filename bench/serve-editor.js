// One measurement: `node serve-editor.js <serve|relay> <load> <size>`. Prints the turn's CPU time in the middle process.
import { deepStrictEqual } from 'node:assert';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { join as joinWords } from 'shlex';
import { countUpdate } from './hosts/count.js';
import { LOADS } from './loads.js';

const here = (path) => join(import.meta.dirname, path);
const [middle, load, size] = process.argv.slice(2);
const agent = [process.execPath, here('agent.js'), load, size];
const [script, ...args] =
  middle === 'serve'
    ? ['../dist/cli/main.js', 'serve', '--permissions', 'all', '--command', joinWords(agent)]
    : ['serve-relay.js', ...agent];
const child = fork(here(script), args, {
  execArgv: ['--import', here('serve-cpu.js')],
  stdio: ['pipe', 'pipe', 'inherit', 'ipc'],
});

const received = { events: 0, characters: 0, tools: 0, approvals: 0 };
let onResponse;
createInterface({ input: child.stdout }).on('line', (line) => {
  const { method, params, result, error } = JSON.parse(line);
  if (error) throw new Error(error.message);
  if (method) countUpdate(params.update, received);
  else onResponse(result);
});

function request(method, params) {
  child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: method, method, params })}\n`);
  return new Promise((resolve) => {
    onResponse = resolve;
  });
}

async function cpuMs() {
  child.send('cpu');
  return (await once(child, 'message'))[0];
}

await request('initialize', { protocolVersion: 1, clientCapabilities: { session: { notices: {} } } });
const { sessionId } = await request('session/new', {
  cwd: mkdtempSync(join(process.cwd(), 'project-')),
  mcpServers: [],
});
const before = await cpuMs();
const { stopReason } = await request('session/prompt', { sessionId, prompt: [{ type: 'text', text: 'Go.' }] });
const turnMs = (await cpuMs()) - before;

const { events: _events, ...counted } = received;
child.disconnect();
child.stdin.end();
await once(child, 'exit');
deepStrictEqual({ stopReason, ...counted }, { stopReason: 'end_turn', ...LOADS[load].expected(Number(size)) });
console.log(turnMs);
