// The least that a host can do: split lines and parse them. It checks nothing, queues nothing and awaits nothing.
import { spawn } from 'node:child_process';
import { countUpdate } from './count.js';

const NEWLINE = 0x0a;

export async function open({ command, args }, received) {
  const child = spawn(command, args, { stdio: ['pipe', 'pipe', 'inherit'] });
  const send = (message) => child.stdin.write(`${JSON.stringify(message)}\n`);
  let onResult;
  let pieces = [];

  function receive({ id, method, params, result }) {
    if (method === 'session/update') countUpdate(params.update, received);
    else if (method === undefined) onResult(result);
    else {
      received.approvals++;
      send({ jsonrpc: '2.0', id, result: { outcome: { outcome: 'selected', optionId: params.options[0].optionId } } });
    }
  }

  child.stdout.on('data', (chunk) => {
    const [first, last] = [chunk.indexOf(NEWLINE), chunk.lastIndexOf(NEWLINE)];
    if (first < 0) return void pieces.push(chunk);
    if (pieces.length > 0) receive(JSON.parse(Buffer.concat([...pieces, chunk.subarray(0, first)]).toString()));
    const text = chunk.toString('utf8', pieces.length > 0 ? first + 1 : 0, last + 1);
    pieces = last + 1 < chunk.length ? [chunk.subarray(last + 1)] : [];
    let start = 0;
    for (let end = text.indexOf('\n'); end >= 0; end = text.indexOf('\n', start)) {
      receive(JSON.parse(text.slice(start, end)));
      start = end + 1;
    }
  });

  const request = (method, params) =>
    new Promise((resolve) => {
      onResult = resolve;
      send({ jsonrpc: '2.0', id: method, method, params });
    });
  await request('initialize', { protocolVersion: 1 });
  const { sessionId } = await request('session/new', { cwd: process.cwd(), mcpServers: [] });
  return {
    runTurn: async () =>
      (await request('session/prompt', { sessionId, prompt: [{ type: 'text', text: 'Go.' }] })).stopReason,
    close: () => child.stdin.end(),
  };
}
