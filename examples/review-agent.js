// A scripted reviewer for review-bot.ts. It is no model: it objects to each added line that calls eval.
import { serveScriptedAgent } from 'acp-host/testing';
import { parsePatch } from 'diff';

await serveScriptedAgent((turn) => {
  const findings = parsePatch(turn.prompt[0].text)
    .flatMap(addedLines)
    .filter(({ text }) => text.includes('eval('))
    .map(({ file, line }) => ({ file, line, severity: 'blocker', message: 'eval runs its input as code.' }));
  return turn.say(
    JSON.stringify({ summary: `This scripted review found ${findings.length} call(s) of eval.`, findings }),
  );
});

function addedLines({ newFileName = '', hunks }) {
  const file = newFileName.replace(/^b\//, '');
  return hunks.flatMap(({ newStart, lines }) =>
    lines
      .filter((text) => /^[ +]/.test(text))
      .map((text, index) => ({ file, line: newStart + index, text }))
      .filter(({ text }) => text.startsWith('+')),
  );
}
