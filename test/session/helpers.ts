import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { openSession } from 'acp-host';
import { scriptedAgent } from 'acp-host/testing';
import { onTestFinished } from 'vitest';
import { temporaryFolder } from '../testing/temporary-folder.js';

const kit = new URL('../../dist/testing/index.js', import.meta.url).href;

/** A child agent whose script has functions in it. `makeScript` is run in the child, so it can use no outer name. */
export function agentFrom(makeScript: (...args: never[]) => unknown, ...args: unknown[]) {
  const file = join(temporaryFolder(), 'agent.mjs');
  const source = `import { serveScriptedAgent } from ${JSON.stringify(kit)};
await serveScriptedAgent(await (${makeScript})(...${JSON.stringify(args)}));`;
  writeFileSync(file, source);
  return { command: process.execPath, args: [file] };
}

/** Opens a session in a new folder, and keeps each message that the host sends. A script runs in this process. */
export async function open(script, options = {}) {
  const { like, ...rest } = options as { like?: string };
  const sent = [];
  const session = await openSession({
    agent: { ...('command' in script ? script : { connect: scriptedAgent(script).createConnection }), like },
    cwd: temporaryFolder(),
    onDiagnostic: (seen) => seen.kind === 'frame' && seen.from === 'client' && sent.push(JSON.parse(seen.text)),
    ...rest,
  });
  onTestFinished(() => session.close());
  const methods = () => sent.map(({ method }) => method).filter(Boolean);
  const answers = () => sent.flatMap(({ result }) => (result?.outcome ? (result.outcome.optionId ?? 'cancelled') : []));
  return { session, cwd: session.binding.cwd, sent, methods, answers };
}

export function select(id: string, currentValue: string, values: string[], extra = {}) {
  return {
    id,
    name: id.toUpperCase(),
    type: 'select',
    currentValue,
    options: values.map((value) => ({ value, name: `The ${value}` })),
    ...extra,
  };
}

export function writeFiles(folder: string, files: Record<string, string | Uint8Array>) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

export const ONE_PIXEL_PNG = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
  'base64',
);
