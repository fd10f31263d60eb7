// A review bot for CI. It sends a diff to an agent, collects findings through a host tool, and fails on a blocker.
//   git diff origin/main | npx tsx examples/review-bot.ts claude
// With no agent named, a scripted reviewer stands in, so it needs no account.
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { checkSandbox, defineTool, openSession } from 'acp-host';
import * as z from 'zod';

const finding = z.object({
  file: z.string(),
  line: z.int().positive(),
  severity: z.enum(['blocker', 'note']),
  message: z.string().max(2000),
});
const findings: z.infer<typeof finding>[] = [];

const reportFinding = defineTool({
  description: 'Reports one problem in the change. Call it once for each.',
  input: finding,
  run(found) {
    findings.push(found);
    return 'Recorded.';
  },
});

const scriptedReviewer = {
  command: process.execPath,
  args: [fileURLToPath(new URL('review-agent.js', import.meta.url))],
};
const diff = await text(process.stdin);
const obstacle = await checkSandbox().catch((error: Error) => error.message);
if (obstacle)
  console.error(`The review runs without the sandbox, so give it only a change that you trust. ${obstacle}`);
await using session = await openSession({
  agent: process.argv[2] ?? scriptedReviewer,
  permissions: 'read-only',
  sandbox: !obstacle,
  tools: { report_finding: reportFinding },
});
const prompt = `Review this change. Report each problem with report_finding, then sum up in a sentence.\n\n${diff}`;
const result = await session.prompt(prompt, { timeoutMs: 10 * 60_000 }).result;

// As JSON, a model's words cannot pass for a command to the CI system.
console.log(JSON.stringify({ outcome: result.outcome, summary: result.text, findings }, null, 2));

// A review that was cut short, or said nothing, is no approval.
const finished = result.outcome === 'completed' && result.reason === 'end_turn' && result.text !== '';
process.exitCode = !finished ? 2 : findings.some(({ severity }) => severity === 'blocker') ? 1 : 0;
