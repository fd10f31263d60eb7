// An ACP agent that follows a script, so it needs no account and no network. Try it with:
//   acp-host run --command "node examples/demo-agent.js" --like cline --permissions edits "Say hello"
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { serveScriptedAgent } from 'acp-host/testing';

const FILE = 'greeting.txt';
const GREETING = 'Hello from the demo agent!\n';
const STEPS = [`Read ${FILE}`, `Add a greeting to ${FILE}`];

await serveScriptedAgent({
  // It stands in for Cline. Under another name, `--like cline` would warn that the policy may not hold.
  initialize: { agentInfo: { name: 'cline', title: 'Scripted demo agent', version: '3.0.76' } },
  // It always asks before it edits, and says so with the setting that Cline has. So `--like cline` fits it.
  configOptions: [
    {
      id: 'auto_approve',
      name: 'Act without asking',
      type: 'select',
      currentValue: 'false',
      options: [{ value: 'false', name: 'Never' }],
    },
  ],
  turns: [addGreeting],
});

async function addGreeting(turn) {
  await stream(turn, `I am a scripted demo agent, not a model. Whatever you ask, I add a line to ${FILE}.`);
  if (turn.signal.aborted) return;

  await showPlan(turn, 0);
  const path = join(turn.cwd, FILE);
  const oldText = await readIfPresent(path);
  await turn.tool({
    title: STEPS[0],
    kind: 'read',
    locations: [path],
    output: oldText ?? 'There is no such file yet.',
  });

  await showPlan(turn, 1);
  const newText = `${oldText ?? ''}${GREETING}`;
  const decision = await turn.ask({
    title: `Edit ${FILE}`,
    diff: { path, oldText, newText },
    run: () => writeFile(path, newText),
  });

  if (decision === 'approved') {
    await showPlan(turn, 2);
    await stream(turn, `The edit was approved, so ${FILE} now has my greeting.`);
  } else if (decision === 'denied') {
    await stream(turn, `The edit was denied, so I left ${FILE} alone.`);
  }
}

async function stream(turn, text) {
  for (const word of text.split(/(?<= )/)) {
    if (turn.signal.aborted) return;
    await turn.say(word);
    await turn.wait(15);
  }
}

function showPlan(turn, stepsDone) {
  const statusOf = (index) => (index < stepsDone ? 'completed' : index === stepsDone ? 'in_progress' : 'pending');
  return turn.plan(STEPS.map((content, index) => ({ content, status: statusOf(index) })));
}

async function readIfPresent(path) {
  try {
    return await readFile(path, 'utf8');
  } catch (error) {
    if (error.code === 'ENOENT') return null;
    throw error;
  }
}
