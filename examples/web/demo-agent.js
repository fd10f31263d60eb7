// An ACP agent that follows a script, so it needs no account and no network. It shows each thing that the page can.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { serveScriptedAgent } from 'acp-host/testing';

const FILE = 'notes.md';
const STEPS = [`Add your message to ${FILE}`, 'Count its lines'];
let steering = [];

await serveScriptedAgent({
  initialize: {
    agentInfo: { name: 'demo-agent', title: 'Scripted demo agent', version: '1.0.0' },
    agentCapabilities: { sessionCapabilities: { resume: {} }, promptCapabilities: { image: true } },
    _meta: { steering: { supported: true } },
  },
  handlers: {
    '_session/steering'({ params }) {
      steering.push(params.prompt[0].text);
      return { outcome: 'injected' };
    },
  },
  turns: [takeNote],
});

async function takeNote(turn) {
  steering = [];
  await turn.think('This message belongs in the notes. I must ask before I change the file.');
  await stream(turn, `I am a **scripted demo agent**, not a model. Whatever you write, I add it to \`${FILE}\`:`);
  await stream(turn, `\n\n${turn.text.replace(/^/gm, '> ')}`);
  if (turn.signal.aborted) return;

  await showPlan(turn, []);
  const path = join(turn.cwd, FILE);
  const read = () => (existsSync(path) ? readFileSync(path, 'utf8') : null);
  const oldText = read();
  const addition = (text) => `${text === null ? '# Notes\n\n' : ''}- ${turn.text}\n`;
  const diff = { path, oldText, newText: (oldText ?? '') + addition(oldText) };
  // Another chat may add a note while this one waits for its approval.
  const run = () => appendFileSync(path, addition(read()));
  const edit = await turn.ask({ title: `Edit ${FILE}`, diff, run });
  if (edit === 'canceled') return;

  await showPlan(turn, [edit]);
  const command = `wc -l ${FILE}`;
  const output = `${(read() ?? '').split('\n').length - 1} ${FILE}\n`;
  const count = await turn.ask({ title: 'Count the lines', input: { command }, terminal: { output } });
  if (count === 'canceled') return;

  await showPlan(turn, [edit, count]);
  const added = steering.map((text) => `- You added: ${text}\n`);
  await stream(
    turn,
    `Here is what happened:\n\n- The edit was ${edit}.\n- The command was ${count}.\n${added.join('')}`,
  );
}

async function stream(turn, text) {
  for (const word of text.split(/(?<= )/)) {
    if (turn.signal.aborted) return;
    await turn.say(word);
    await turn.wait(30);
  }
}

function showPlan(turn, decisions) {
  const statusOf = (index) =>
    decisions[index] === 'approved' ? 'completed' : index === decisions.length ? 'in_progress' : 'pending';
  return turn.plan(STEPS.map((content, index) => ({ content, status: statusOf(index) })));
}
