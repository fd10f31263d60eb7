// A scripted reviewer for review-bot.ts. It is no model: it objects to each added line that calls eval.
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { serveScriptedAgent } from 'acp-host/testing';
import { parsePatch } from 'diff';

await serveScriptedAgent({
  initialize: { agentCapabilities: { mcpCapabilities: { http: true } } },
  turns: [review],
});

async function review(turn) {
  const [{ url, headers }] = turn.mcpServers;
  const host = new Client({ name: 'scripted-reviewer', version: '1.0.0' });
  const requestInit = { headers: headers.map(({ name, value }) => [name, value]) };
  await host.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));

  const places = parsePatch(turn.text)
    .flatMap(addedLines)
    .filter(({ text }) => text.includes('eval('));
  for (const { file, line } of places) {
    const finding = { file, line, severity: 'blocker', message: 'eval runs its input as code.' };
    await turn.tool({
      title: 'report_finding',
      run: () => host.callTool({ name: 'report_finding', arguments: finding }),
    });
  }
  await host.close();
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
