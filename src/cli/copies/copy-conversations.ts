import { readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { bindingSchema } from '../../session/binding.js';
import type { OpenSessionOptions, SessionBinding } from '../../session/index.js';
import { ignore } from '../../support/cleanup.js';
import { locateStore, readStore } from '../../workspace/copy/store.js';

const BINDING_FILE = 'binding.json';

type Variables = OpenSessionOptions['env'];

/** A conversation's ID does not tell which copy it works in, so `--resume` and `--continue` need this note. */
export async function noteConversation(binding: SessionBinding, env: Variables): Promise<void> {
  const file = join((await locateStore(env)).path, binding.workspace ?? '', BINDING_FILE);
  await writeFileAtomic(file, `${JSON.stringify(binding)}\n`, { mode: 0o600 });
}

/** The conversation of each kept copy of the folder, the latest first. */
export async function conversationsInCopies(cwd: string, env: Variables): Promise<SessionBinding[]> {
  const copies = (await readStore(await locateStore(env))).filter(({ project }) => project === cwd);
  const notes = await Promise.all(copies.map(({ folder }) => readNote(join(folder, BINDING_FILE)).catch(ignore)));
  return notes
    .flatMap((note) => note ?? [])
    .sort((one, other) => other.usedAt - one.usedAt)
    .map(({ binding }) => binding);
}

async function readNote(file: string): Promise<{ binding: SessionBinding; usedAt: number }> {
  return { binding: bindingSchema.parse(JSON.parse(await readFile(file, 'utf8'))), usedAt: (await stat(file)).mtimeMs };
}
