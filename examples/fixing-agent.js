// A scripted agent for the demo and fixing-bot.ts. It guesses at the operator in sum.js, and is right the second time.
import { readFileSync, writeFileSync } from 'node:fs';
import { serveScriptedAgent } from 'acp-host/testing';

const guesses = [
  { sum: 'a * b', words: 'I am a scripted agent, not a model. My first guess is to multiply.' },
  { sum: 'a + b', words: 'I am told that npm test failed, so I add instead.' },
];

await serveScriptedAgent(async (turn) => {
  const { sum, words } = guesses.length > 1 ? guesses.shift() : guesses[0];
  const oldText = readFileSync('sum.js', 'utf8');
  const newText = oldText.replace(/a . b/, sum);
  await turn.say(words);
  await turn.ask({
    title: 'Edit sum.js',
    diff: { path: 'sum.js', oldText, newText },
    run: () => writeFileSync('sum.js', newText),
  });
});
