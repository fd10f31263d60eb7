// A scripted agent. The first word of a prompt says what to do, and every prompt is noted in a shared journal.
import { appendFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { serveScriptedAgent } from 'acp-host/testing';

const { FOLDER, WORKER, AGENT_KEY } = process.env;

await serveScriptedAgent(async (turn) => {
  const entry = { prompt: turn.text, worker: WORKER, pid: process.pid, cwd: turn.cwd };
  appendFileSync(join(FOLDER, 'journal'), `${JSON.stringify(entry)}\n`);
  const [verb, ...words] = turn.text.split(' ');
  const gate = { await: words[0], nag: words[0], ask: words[1] }[verb];
  if (verb === 'hang') await turn.hang();
  if (verb === 'ask')
    await turn.say(await turn.ask({ title: 'Write', input: { content: 'x'.repeat(Number(words[0])) } }));
  if (verb === 'nag') {
    for (let asked = 0; asked < 5; asked++) await turn.ask({ title: 'Write', input: 'x'.repeat(1_000_000) });
    await turn.say('Asked. ');
  }
  while (gate && !existsSync(join(FOLDER, gate)) && !turn.signal.aborted) await turn.wait(50);
  if (verb === 'flood') await turn.flood({ chunks: 2000, text: 'x'.repeat(4000) });
  if (verb === 'garble') await turn.raw(`Signing in with ${AGENT_KEY}\n`);
  if (verb === 'env') {
    turn.stderr(AGENT_KEY);
    await turn.think(AGENT_KEY);
    await turn.tool({ title: 'env', input: AGENT_KEY, output: AGENT_KEY, terminal: { output: AGENT_KEY } });
  }
  if (verb !== 'ask') await turn.say(`Did ${turn.text}`);
});
