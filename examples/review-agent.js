// A scripted reviewer for review-bot.ts. It is no model: it objects to each added line that calls eval.
import { serveScriptedAgent } from 'acp-host/testing';
import { parsePatch } from 'diff';

await serveScriptedAgent({
  initialize: { agentCapabilities: { mcpCapabilities: { http: true } } },
  turns: [review],
});

async function review(turn) {
  const places = parsePatch(turn.text)
    .flatMap(addedLines)
    .filter(({ text }) => text.includes('eval('));
  for (const { file, line } of places) {
    const finding = { file, line, severity: 'blocker', message: 'eval runs its input as code.' };
    await turn.mcp({ name: 'report_finding', input: finding });
  }
  await turn.say(`This scripted review found ${places.length} call(s) of eval.`);
}

function addedLines({ newFileName = '', hunks }) {
  const file = newFileName.replace(/^b\//, '');
  return hunks.flatMap(({ newStart, lines }) =>
    lines
      .filter((text) => /^[ +]/.test(text))
      .map((text, index) => ({ file, line: newStart + index, text }))
      .filter(({ text }) => text.startsWith('+')),
  );
}
