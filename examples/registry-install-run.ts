// From a catalog entry to a finished turn, with no network: `npx tsx examples/registry-install-run.ts`.
import { createHash } from 'node:crypto';
import { mkdtemp, realpath, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import {
  parseAgentConfigurationRevisionId,
  parseAgentInstanceId,
  parseAgentProviderKey,
  parseAgentSessionId,
  parseAgentTurnId,
} from 'acp-host/protocol';
import { createNodeAcpProviderDriver } from 'acp-host/provider/node';
import { createAcpInstallPlan, currentAcpTarget, searchAcpRegistry } from 'acp-host/registry';
import { type AcpLaunchRecipe, fetchAcpRegistrySnapshot, openAcpInstallationStore } from 'acp-host/registry/node';
import { createAgentProviderRegistry } from 'acp-host/runtime';

const folder = await realpath(await mkdtemp(join(tmpdir(), 'acp-host-example-')));

// Without `source`, this is the public ACP registry.
const catalog = await fetchAcpRegistrySnapshot({ source: await publishGreeter() });
for (const { id, version } of searchAcpRegistry(catalog, { query: 'hello' })) console.log(`Found ${id} ${version}`);

const store = await openAcpInstallationStore({ root: join(folder, 'store') });
const receipt = await store.install(createAcpInstallPlan(catalog, { id: 'greeter' }));
console.log(`Installed, with SHA-256 ${receipt.archiveSha256}`);

const reference = await store.acquire({ id: 'greeter' });
await runTurn(await store.resolveLaunch(reference));
// Not in a `finally`: after a failed close the agent may still run, and its files must stay.
await store.release(reference);

console.log(`Changed files: ${(await store.verify({ id: 'greeter' })).length}`);
await store.remove({ id: 'greeter' });
await rm(folder, { recursive: true });

async function runTurn({ executable, args, env }: AcpLaunchRecipe): Promise<void> {
  const providerKey = parseAgentProviderKey('greeter');
  const instanceId = parseAgentInstanceId('greeter:1');
  const launch = { executable, args, cwd: folder, env: { PATH: process.env.PATH ?? '', ...env } };
  const providers = await createAgentProviderRegistry({
    drivers: [createNodeAcpProviderDriver({ providerKey, launch })],
    definitions: [{ providerKey, instanceId, driverConfiguration: {} }],
  });
  try {
    const session = await providers.requireInstance(instanceId).adapter.createSession({
      sessionId: parseAgentSessionId('session:1'),
      workingDirectory: folder,
      configuration: { kind: 'managed', revision: parseAgentConfigurationRevisionId('configuration:1') },
      onBindingCreated() {},
    });
    const turn = session.startTurn({
      turnId: parseAgentTurnId('turn:1'),
      interactionMode: 'default',
      parts: [{ type: 'text', text: 'Say hello.' }],
    });
    for await (const output of turn.outputs) {
      if (output.kind !== 'event') continue;
      if (output.event.type === 'content.delta') console.log(`Agent: ${output.event.payload.delta}`);
      if (output.event.type === 'turn.completed') console.log(`Turn ${output.event.payload.outcome}`);
    }
    await session.close({ reason: 'shutdown' });
  } finally {
    await providers.dispose();
  }
}

/** Plays the publisher: writes a scripted agent as one file, and a catalog that lists it. */
async function publishGreeter(): Promise<string> {
  const program = `#!/usr/bin/env node
import { serveScriptedAgent } from ${JSON.stringify(import.meta.resolve('acp-host/testing'))};
await serveScriptedAgent({ turns: [(turn) => turn.say(process.env.GREETING)] });
`;
  const binary = {
    archive: 'greeter.mjs',
    sha256: createHash('sha256').update(program).digest('hex'),
    cmd: './greeter.mjs',
    env: { GREETING: 'Hello from an installed agent!' },
  };
  const entry = {
    id: 'greeter',
    name: 'Greeter',
    version: '1.0.0',
    description: 'Says hello',
    distribution: { binary: { [currentAcpTarget()]: binary } },
  };
  const path = join(folder, 'registry.json');
  await writeFile(join(folder, 'greeter.mjs'), program);
  await writeFile(path, JSON.stringify({ version: '1.0.0', agents: [entry] }));
  return path;
}
