// The samples of the registry's and the delegation store's formats are opened beside their other tests.
import { join } from 'node:path';
import { replayAgentCommand } from 'acp-host/testing';
import { expect, test } from 'vitest';
import { read, root } from '../docs/pages.js';
import { open } from '../session/helpers.js';
import { temporaryFolder } from '../testing/temporary-folder.js';

test('a recording of version 1 replays, in another folder', async () => {
  const agent = await replayAgentCommand(join(root, 'test/testing/fixtures/recording-v1.ndjson'));
  const { session } = await open(agent, { permissions: 'edits' });
  expect(await session.prompt('Go').result).toMatchObject({ text: 'Edited.', reportedEdits: ['a.txt'], denials: [] });
});

test('a binding of version 1 resumes its conversation', async () => {
  const cwd = temporaryFolder();
  const resume = { ...JSON.parse(read('test/cli/fixtures/session-v1.json')).binding, cwd };
  const script = { initialize: { agentCapabilities: { sessionCapabilities: { resume: {} } } } };
  const { sent } = await open(script, { like: 'codex', permissions: 'all', resume, cwd });
  expect(sent.at(-1)).toMatchObject({ method: 'session/resume', params: { sessionId: '0199c5a1' } });
});
