// Its turns last until SIGUSR2 or a cancel. It writes each message that reaches its model to a file, before it answers.
import { appendFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const [heardFile] = process.argv.slice(2);
const hear = (text) => appendFileSync(heardFile, `${text}\n`);
const answer = (id, result) => console.log(JSON.stringify({ jsonrpc: '2.0', id, result }));
let promptId;

function end(stopReason) {
  if (promptId !== undefined) answer(promptId, { stopReason });
  promptId = undefined;
}

const handlers = {
  initialize(id) {
    const agentInfo = { name: String(process.pid), version: '1.0.0' };
    answer(id, { protocolVersion: 1, agentInfo, _meta: { steering: { supported: true } } });
  },
  'session/new': (id) => answer(id, { sessionId: 's' }),
  'session/prompt'(id, { prompt }) {
    if (promptId !== undefined) hear('two prompts at once');
    promptId = id;
    hear(prompt[0].text);
  },
  'session/cancel': () => end('cancelled'),
  '_session/steering'(id, { prompt }) {
    const outcome = promptId === undefined ? 'promptRequired' : 'injected';
    if (outcome === 'injected') hear(prompt[0].text);
    // The delay lets the turn's ending, or a kill, come before the answer.
    setTimeout(() => answer(id, { outcome }), 5);
  },
};

process.on('SIGUSR2', () => end('end_turn'));
createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  handlers[method]?.(id, params);
});
