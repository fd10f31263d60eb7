import { mkdtempSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createChatHandler } from '../dist/ai-sdk/index.js';
import { scriptedAgent } from '../dist/testing/index.js';
import { printTable } from './report.js';

const COUNTS = [50, 200];
const MAX_RATIO = 5;
const OUTPUT = 'x'.repeat(10_000);

/** Approves many actions in one turn, as a page that is up to date. */
export async function chatApprovals({ home, misses }) {
  const results = [];
  for (const count of COUNTS) results.push({ title: `${count} approvals`, ...(await approve(count, home)) });
  const megabytes = (field) => (result) => `${(result[field] / 1e6).toFixed(2)} MB`;
  printTable('One turn with many approvals', results, [
    ['Sent', megabytes('sent')],
    ['Written', megabytes('written')],
  ]);
  const [few, many] = results;
  for (const field of ['sent', 'written'])
    if (many[field] > MAX_RATIO * few[field])
      misses.push(`The bytes ${field} for ${many.title} are over ${MAX_RATIO} times those for ${few.title}.`);
}

async function approve(count, home) {
  // The agent is in this process, so that only the store writes anything.
  const agent = scriptedAgent(
    Array(count)
      .fill([{ say: 'Next.' }, { ask: { title: 'Run', output: OUTPUT } }])
      .flat(),
  );
  const cwd = mkdtempSync(join(home, 'approvals-'));
  const chats = createChatHandler({
    authorize: () => 'user',
    session: () => ({ agent: { connect: agent.createConnection }, cwd }),
    store: mkdtempSync(join(home, 'store-')),
  });
  const before = bytesWritten();
  let message = { id: 'go', role: 'user', parts: [{ type: 'text', text: 'Go' }] };
  let sent = 0;
  try {
    for (let round = 0; round <= count; round++) {
      const body = JSON.stringify({ id: 'chat', messages: [message] });
      const text = await (await chats.fetch(new Request('http://localhost/', { method: 'POST', body }))).text();
      sent += Buffer.byteLength(text);
      message = answerTo(text);
    }
  } finally {
    await chats.close();
  }
  if (message.metadata.outcome !== 'completed') throw new Error(`The turn with ${count} approvals did not complete.`);
  return { sent, written: bytesWritten() - before };
}

function answerTo(stream) {
  const chunks = stream.match(/(?<=^data: )\{.*/gm).map((line) => JSON.parse(line));
  const last = (type) => chunks.findLast((chunk) => chunk.type === type);
  const approval = { id: last('tool-approval-request').approvalId, approved: true };
  const metadata = last('message-metadata').messageMetadata;
  return {
    id: last('start').messageId,
    role: 'assistant',
    metadata,
    parts: [{ state: 'approval-responded', approval }],
  };
}

/** Only Linux tells. */
function bytesWritten() {
  return process.platform === 'linux'
    ? Number(/wchar: (\d+)/.exec(readFileSync('/proc/self/io', 'utf8'))[1])
    : Number.NaN;
}
