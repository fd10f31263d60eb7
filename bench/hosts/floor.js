// The least that a host can do: split lines and parse them. It checks nothing, queues nothing and awaits nothing.
import { spawn } from 'node:child_process';
import { countUpdate } from './count.js';

export async function open({ command, args }, received) {
  const child = spawn(command, args, { stdio: ['pipe', 'pipe', 'inherit'] });
  const send = (message) => child.stdin.write(`${JSON.stringify(message)}\n`);
  let onResult;
  let partial = '';

  function receive({ id, method, params, result }) {
    if (method === 'session/update') countUpdate(params.update, received);
    else if (method === undefined) onResult(result);
    else {
      received.approvals++;
      send({ jsonrpc: '2.0', id, result: { outcome: { outcome: 'selected', optionId: params.options[0].optionId } } });
    }
  }

  child.stdout.setEncoding('utf8').on('data', (text) => {
    let start = 0;
    for (let end = text.indexOf('\n'); end >= 0; end = text.indexOf('\n', start)) {
      receive(JSON.parse(partial + text.slice(start, end)));
      partial = '';
      start = end + 1;
    }
    partial += text.slice(start);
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
