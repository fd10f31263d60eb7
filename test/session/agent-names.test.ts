import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspectAgent, openSession } from 'acp-host';
import { findKnownAgent } from 'acp-host/agents';
import { openAcpInstallationStore } from 'acp-host/registry/node';
import { scriptedAgentCommand } from 'acp-host/testing';
import { join as commandLine } from 'shlex';
import { afterEach, expect, test, vi } from 'vitest';
import { scripted } from '../cli/store-user.js';
import { read } from '../docs/pages.js';
import { coded, entry, localArchive, planOf } from '../registry/catalogs.js';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { open, select } from './helpers.js';

const initialize = { agentCapabilities: { sessionCapabilities: { resume: {} } } };

afterEach(() => void vi.unstubAllEnvs());

/** An empty store where `openSession` looks for it, and an empty PATH. */
async function newMachine() {
  vi.stubEnv('XDG_DATA_HOME', temporaryFolder());
  const [bin, cwd] = [temporaryFolder(), temporaryFolder()];
  const putOnPath = (program, script) => writeFileSync(join(bin, program), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return { store: await openAcpInstallationStore(), putOnPath, options: { cwd, env: { PATH: bin } } };
}

test('each unverified agent of the docs starts its program, by its name and by its ID', async () => {
  const { putOnPath, options } = await newMachine();
  const section = read('docs/agents.md').split('## Unverified agents')[1].split('\n## ')[0];
  const rows = [...section.matchAll(/^\| `(.+?)` +\| (?:`(.+?)`|None) +\| `(.+?)`/gm)];
  expect(rows.length).toBeGreaterThan(20);
  for (const [, name, id = name, line] of rows.filter(([, name]) => !findKnownAgent(name))) {
    const [program] = line.split(' ');
    for (const agent of new Set([name, id])) {
      putOnPath(program, `echo ${program} "$@" > ${agent}`);
      await expect(inspectAgent({ ...options, agent })).rejects.toThrow();
      expect(readFileSync(join(options.cwd, agent), 'utf8')).toBe(`${line}\n`);
    }
  }
});

test('an installed agent starts by its short name, warns, and is held until it has closed', async () => {
  const { store, options } = await newMachine();
  const name = { id: 'factory-droid' };
  await store.install(planOf(scripted([{ say: 'Hello' }], name)));
  const session = await openSession({ ...options, agent: 'droid', permissions: 'all' });
  try {
    expect(await session.prompt('Hi').result).toMatchObject({
      text: 'Hello',
      warnings: [{ code: 'agent_unverified' }],
    });
    await expect(store.remove(name)).rejects.toMatchObject(coded('registry_installation_in_use'));
  } finally {
    await session.close();
  }
  expect(await store.listReferences(name)).toEqual([]);
});

test('an installed agent that has changed, or that fails to start, is not left held', async () => {
  const { store, options } = await newMachine();
  const { directory } = await store.install(planOf(entry(localArchive('agent', '#!/bin/sh\nexit 7\n'))));
  await expect(openSession({ ...options, agent: 'demo@1.0.0' })).rejects.toThrow('7');
  appendFileSync(join(directory, 'agent'), '# changed\n');
  await expect(openSession({ ...options, agent: 'demo' })).rejects.toMatchObject(
    coded('registry_installation_changed'),
  );
  await expect(openSession({ ...options, agent: 'demo@2' })).rejects.toMatchObject(coded('agent_unknown'));
  expect(await store.listReferences({ id: 'demo' })).toEqual([]);
});

test("a known agent's entry gets its asking mode, and gives way to PATH under its short name", async () => {
  const { store, putOnPath, options } = await newMachine();
  const configOptions = [select('mode', 'agent', ['read-only', 'agent'])];
  await store.install(planOf(scripted({ configOptions }, { id: 'codex-acp' })));
  await using session = await openSession({ ...options, agent: 'codex' });
  expect(await session.listSettings()).toMatchObject([{ value: 'read-only' }]);

  const { command, args } = scriptedAgentCommand([]);
  putOnPath('codex-acp', `exec ${commandLine([command, ...args])}`);
  const executable = join(options.env.PATH, 'codex-acp');
  expect(await inspectAgent({ ...options, agent: 'codex' })).toMatchObject({ name: 'codex', executable });
  expect((await inspectAgent({ ...options, agent: 'codex-acp' })).executable).not.toBe(executable);
});

test.for([
  ['codex-acp', 'codex'],
  ['github-copilot-cli', 'copilot'],
])('a binding of %s resumes as %s, and as no other agent', async ([agent, like]) => {
  const cwd = temporaryFolder();
  const resume = { version: 1, agent, cwd, conversationId: 'stored' };
  const { session } = await open({ initialize }, { like, permissions: 'all', resume, cwd });
  expect(session.binding).toMatchObject({ agent: like, conversationId: 'stored' });
  await expect(open({ initialize }, { like: 'goose', resume, cwd })).rejects.toMatchObject(coded('resume_mismatch'));
});
