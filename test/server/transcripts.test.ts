import { join } from 'node:path';
import { openSession } from 'acp-host';
import { defineAgent } from 'acp-host/agents';
import { replayAgentCommand, scriptedAgentCommand } from 'acp-host/testing';
import { expect, test } from 'vitest';
import { agentFlags, MAIN } from '../cli/command.js';
import { temporaryFolder } from '../testing/temporary-folder.js';

const SCRIPT = [
  { think: 'Let me see.' },
  { plan: ['Run it', { content: 'Edit it', status: 'in_progress', priority: 'low' }] },
  {
    tool: {
      title: 'Run',
      input: { command: 'ls' },
      terminal: { output: ['a\n', 'b\n'], exitCode: 1 },
      status: 'failed',
    },
  },
  { ask: { title: 'Edit', diff: { path: 'a.txt', oldText: 'a', newText: 'b' } } },
  { tool: { title: 'Read', kind: 'read', locations: ['a.txt'], output: 'b', status: 'in_progress' } },
  ...['one', 'two'].map((text) => ({
    update: { sessionUpdate: 'agent_message_chunk', messageId: text, content: { type: 'text', text } },
  })),
  { update: { sessionUpdate: 'usage_update', used: 5, size: 10 } },
  { respond: { stopReason: 'max_tokens', usage: { inputTokens: 3 } } },
];

/** One turn's transcript, without what differs between any two sessions. */
async function transcriptOf({ command, args }, cwd: string) {
  // The dialect asks for a command's output as Zed does.
  const agent = defineAgent({ name: 'either', command, args, dialect: { clientMeta: { terminal_output: true } } });
  const env = {
    HOME: temporaryFolder(),
    XDG_CONFIG_HOME: undefined,
    XDG_STATE_HOME: undefined,
    XDG_DATA_HOME: undefined,
  };
  await using session = await openSession({ agent, cwd, env, transcript: true, permissions: () => 'allow' });
  await session.prompt('hi').result;
  const { entries, usage } = session.transcript;
  const kept = entries.filter(({ message = '' }) => !message.includes('is not a known agent'));
  const varying = ['id', 'sessionId', 'turnId', 'itemId', 'occurredAt', 'size'];
  return JSON.parse(
    JSON.stringify({ entries: kept, usage }, (key, value) => (varying.includes(key) ? undefined : value)),
  );
}

test.for([
  ['a recording', () => replayAgentCommand(join(import.meta.dirname, '../testing/fixtures/recording-v1.ndjson'))],
  ['a turn with every kind of output', () => scriptedAgentCommand(SCRIPT)],
])('%s gives the same transcript through serve as directly', async ([, start]) => {
  const [agent, cwd] = [await start(), temporaryFolder()];
  const served = { command: process.execPath, args: [MAIN, 'serve', ...agentFlags(agent)] };
  const [direct, through] = await Promise.all([agent, served].map((program) => transcriptOf(program, cwd)));
  expect(direct.entries.map(({ kind }) => kind)).toEqual(expect.arrayContaining(['tool', 'approval', 'ending']));
  expect(through).toEqual(direct);
});
