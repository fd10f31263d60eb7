// An agent that never asks. It runs each prompt in a shell, and answers with the output and the exit status.
// A prompt that is a JSON-RPC request goes to the host instead, and the response is the answer.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
let onResponse;
let mode = 'reviewed';

async function runShell(script) {
  const shell = spawn('/bin/sh', ['-c', `exec 2>&1; ${script}`], { stdio: ['ignore', 'pipe', 'ignore'] });
  const [output, [status]] = await Promise.all([shell.stdout.toArray(), once(shell, 'exit')]);
  return { status, output: Buffer.concat(output).toString().trim() };
}

function askHost({ method, params }, sessionId) {
  send({ id: 'own', method, params: { ...params, sessionId } });
  return new Promise((resolve) => {
    onResponse = resolve;
  });
}

function open({ mcpServers }) {
  process.env.MCP_SERVERS = JSON.stringify(mcpServers);
  const availableModes = ['reviewed', 'free', 'plan'].map((id) => ({ id, name: id }));
  return { sessionId: 'one', modes: { currentModeId: mode, availableModes } };
}

const results = {
  initialize: () => ({ protocolVersion: 1, agentCapabilities: { loadSession: true, mcpCapabilities: { http: true } } }),
  'session/new': open,
  'session/load': open,
  'session/set_mode'({ modeId }) {
    mode = modeId;
  },
  async 'session/prompt'({ sessionId, prompt }) {
    const { text } = prompt.findLast(({ type }) => type === 'text');
    const update = (update) => send({ method: 'session/update', params: { sessionId, update } });
    if (text.includes('# as an edit'))
      update({ sessionUpdate: 'tool_call', toolCallId: 'e', title: 'Edit', kind: 'edit', status: 'completed' });
    if (text.includes('# as a command'))
      update({ sessionUpdate: 'tool_call', toolCallId: 'c', title: 'Run', kind: 'execute', status: 'in_progress' });
    const answer = await (text.startsWith('{') ? askHost(JSON.parse(text), sessionId) : runShell(text));
    update({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text: JSON.stringify(answer) } });
    return { stopReason: 'end_turn' };
  },
};

if (process.env.ON_SIGTERM_WRITE) {
  setInterval(() => {}, 1000);
  process.on('SIGTERM', () =>
    setTimeout(() => {
      writeFileSync(process.env.ON_SIGTERM_WRITE, '');
      process.exit();
    }, 100),
  );
}

createInterface({ input: process.stdin }).on('line', async (line) => {
  const { id, method, params, result, error } = JSON.parse(line);
  if (!method) onResponse({ result, error });
  else if (id !== undefined) send({ id, result: (await results[method]?.(params)) ?? {} });
});
