// The samples of the registry's other formats and of the delegation store are opened beside their other tests.
import { join } from 'node:path';
import { openSession } from 'acp-host';
import { createChatHandler } from 'acp-host/ai-sdk';
import { replayAgentCommand, scriptedAgent, scriptedAgentCommand } from 'acp-host/testing';
import { expect, test } from 'vitest';
import { machine } from '../cli/command.js';
import { read, root } from '../docs/pages.js';
import { coded, entry, localArchive, openStore, planOf } from '../registry/catalogs.js';
import { open, writeFiles } from '../session/helpers.js';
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

test('a binding of version 2 resumes its conversation, only at its location', async () => {
  const resume = JSON.parse(read('test/cli/fixtures/session-v2.json')).binding;
  const script = { initialize: { agentCapabilities: { sessionCapabilities: { resume: {} } } } };
  const options = { agent: { ...scriptedAgentCommand(script), like: 'codex' }, permissions: 'all', resume };
  const via = Object.assign(({ command, args }) => ({ command, args }), { location: 'ssh://dev@box' });
  await using session = await openSession({ ...options, via });
  expect(session.binding).toEqual(resume);
  await expect(openSession(options)).rejects.toMatchObject(coded('resume_mismatch'));
});

test('a named session of version 2 is found by the flags that made it', async () => {
  const { home, run } = machine();
  const state = process.platform === 'darwin' ? 'Library/Application Support' : '.local/state';
  writeFiles(home, { [`${state}/acp-host/sessions/a.json`]: read('test/cli/fixtures/session-v2.json') });
  expect(await run(['sessions', 'delete', 'review', '--ssh', 'dev@box', '--cwd', '/srv/app'])).toMatchObject({
    status: 0,
  });
});

test('a trusted digest of version 1 admits its download, and no other', async () => {
  const store = await openStore();
  const planFor = (content) => planOf(entry(localArchive('agent', content, { sha256: undefined })));
  const { target } = planFor('');
  writeFiles(store.root, {
    [`trusted/${target}/demo@1.0.0.json`]: read('test/registry/samples/trusted-digest-1.json'),
  });
  await expect(store.install(planFor('other'))).rejects.toMatchObject(coded('registry_checksum_mismatch'));
  expect(await store.install(planFor('trusted'))).toMatchObject({ id: 'demo' });
});

test('a stored chat of version 1 gives its messages, and resumes its conversation', async () => {
  const [store, cwd] = [temporaryFolder(), temporaryFolder()];
  const stored = JSON.parse(read('test/surface/samples/chat-v1.json'));
  const file = JSON.stringify({ ...stored, binding: { ...stored.binding, cwd } });
  writeFiles(store, { '31e06f7d89feb99a0e6c0affe198748c.json': file });
  const agent = scriptedAgent({ initialize: { agentCapabilities: { sessionCapabilities: { resume: {} } } } });
  const session = () => ({ agent: { connect: agent.createConnection }, cwd });
  await using chats = createChatHandler({ authorize: () => 'ann', session, store });

  expect(await (await chats.fetch(new Request('http://localhost/chat/messages'))).json()).toEqual(stored.messages);
  const messages = [{ id: 'next', role: 'user', parts: [{ type: 'text', text: 'Go on' }] }];
  const body = JSON.stringify({ id: 'chat', messages });
  const response = await chats.fetch(new Request('http://localhost/', { method: 'POST', body }));
  expect(await response.text()).toContain('"outcome":"completed"');
  expect(agent.received.map(({ method }) => method)).toContain('session/resume');
});

test('a record of an unchecked sandbox of version 1 leads to its check', async () => {
  const [cwd, HOME] = [writeFiles(temporaryFolder(), { '.mine/hook': '' }), temporaryFolder()];
  const record = { version: 1, sinceMs: 0, roots: [cwd], settingsNames: ['.mine'] };
  writeFiles(HOME, { [`.local/state/acp-host/unchecked/7-a-b-${crypto.randomUUID()}.json`]: JSON.stringify(record) });
  const env = { HOME, XDG_STATE_HOME: undefined };
  await using session = await openSession({ agent: scriptedAgentCommand({}), permissions: 'all', cwd, env });
  expect((await session.prompt('Go').result).warnings).toContainEqual({
    code: 'sandbox_settings_planted',
    message: expect.stringContaining('.mine'),
  });
});

test('a binding of version 4 resumes its conversation in a private copy', async () => {
  const [cwd, XDG_STATE_HOME] = [temporaryFolder(), temporaryFolder()];
  const resume = { version: 4, agent: 'codex', workspace: '0123456789ab', cwd, conversationId: 'one' };
  const script = { initialize: { agentCapabilities: { sessionCapabilities: { resume: {} } } } };
  const options = { like: 'codex', permissions: 'all', resume, cwd, env: { XDG_STATE_HOME } };
  const { session, sent } = await open(scriptedAgentCommand(script), options);
  expect(session.workspace.path).toContain(XDG_STATE_HOME);
  expect(sent.at(-1)).toMatchObject({
    method: 'session/resume',
    params: { sessionId: 'one', cwd: session.workspace.path },
  });
});
