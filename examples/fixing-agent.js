// A scripted agent for fixing-bot.ts. It is no model: it guesses at the operator in sum.js, and is right the second time.
import { readFileSync, writeFileSync } from 'node:fs';
import { serveScriptedAgent } from 'acp-host/testing';

const guesses = ['a * b', 'a + b'];

await serveScriptedAgent((turn) => {
  const guess = guesses.shift() ?? 'a + b';
  writeFileSync('sum.js', readFileSync('sum.js', 'utf8').replace(/a . b/, guess));
  return turn.say(`sum.js now returns ${guess}.`);
});
