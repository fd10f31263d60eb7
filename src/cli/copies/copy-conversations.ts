import { mkdir, readdir, readFile, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { bindingSchema } from '../../session/binding.js';
import type { OpenSessionOptions, SessionBinding } from '../../session/index.js';
import { ignore } from '../../support/cleanup.js';
import { sha256 } from '../../support/digest.js';
import { ifMissing } from '../../support/errors.js';
import { locateStore } from '../../workspace/copy/store.js';

const MAX_NOTES_PER_FOLDER = 1000;

type Variables = OpenSessionOptions['env'];

/** A conversation's ID does not tell that it works in a copy, so `--resume` and `--continue` need a note that outlasts the copy. */
export async function noteConversation(binding: SessionBinding, env: Variables): Promise<void> {
  const folder = await folderOfNotes(binding.cwd, env);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const name = sha256(`${binding.agent}\0${binding.conversationId}`);
  await writeFileAtomic(join(folder, `${name}.json`), `${JSON.stringify(binding)}\n`, { mode: 0o600 });
  for (const file of (await listNotes(folder)).slice(MAX_NOTES_PER_FOLDER)) await rm(file, { force: true });
}

/** The folder's conversations that worked in a copy, the latest first. */
export async function conversationsInCopies(cwd: string, env: Variables): Promise<SessionBinding[]> {
  const bindings: SessionBinding[] = [];
  for (const file of await listNotes(await folderOfNotes(cwd, env))) {
    const binding = await readNote(file).catch(ignore);
    if (binding) bindings.push(binding);
  }
  return bindings;
}

async function folderOfNotes(cwd: string, env: Variables): Promise<string> {
  return join(dirname((await locateStore(env)).path), 'conversations-in-copies', sha256(cwd));
}

/** The files of a folder, the latest first. */
export async function listNotes(folder: string): Promise<string[]> {
  const files = ((await readdir(folder).catch(ifMissing)) ?? []).map((name) => join(folder, name));
  const dated = await Promise.all(
    files.map(async (file) => ({ file, at: (await stat(file).catch(ifMissing))?.mtimeMs ?? 0 })),
  );
  return dated.sort((one, other) => other.at - one.at).map(({ file }) => file);
}

async function readNote(file: string): Promise<SessionBinding> {
  return bindingSchema.parse(JSON.parse(await readFile(file, 'utf8')));
}
