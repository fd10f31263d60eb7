// A review bot for CI. It sends a diff to an agent, gets a checked review back, and fails on a blocker.
//   git diff origin/main | npx tsx examples/review-bot.ts claude
// With no agent named, a scripted reviewer stands in, so it needs no account.
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { checkSandbox, openSession } from 'acp-host';
import * as z from 'zod';

const finding = z.object({
  file: z.string(),
  line: z.int(),
  severity: z.enum(['blocker', 'note']),
  message: z.string(),
});
const review = z.object({ summary: z.string(), findings: z.array(finding) });

const scripted = { command: process.execPath, args: [fileURLToPath(new URL('review-agent.js', import.meta.url))] };
const obstacle = await checkSandbox().catch((error: Error) => error.message);
if (obstacle) console.error(`This runs without the sandbox, so give it only a change that you trust. ${obstacle}`);

await using session = await openSession({
  agent: process.argv[2] ?? scripted,
  permissions: 'read-only',
  sandbox: !obstacle,
  budget: { toolCalls: 50 },
});
const prompt = `Review this change.\n\n${await text(process.stdin)}`;
const { outcome, output, error } = await session.prompt(prompt, { output: review, timeoutMs: 10 * 60_000 }).result;

// CI systems act on "##[" anywhere in a log line. The escape keeps the JSON's value.
console.log(JSON.stringify({ outcome, error, ...output }, null, 2).replaceAll('#', '\\u0023'));
// No review is no approval.
process.exitCode = !output ? 2 : output.findings.some(({ severity }) => severity === 'blocker') ? 1 : 0;
