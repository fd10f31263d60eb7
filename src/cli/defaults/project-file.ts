import { constants, type Stats } from 'node:fs';
import { lstat, open } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { messageOf } from '../../support/errors.js';
import { realLocation, segmentsBelow } from '../../support/paths.js';
import { formatBytes } from '../../support/text.js';
import { badFile, decodeText, type InputFile } from '../input/files.js';
import { screen } from '../view/screen.js';
import { warning } from '../view/style.js';
import { type Layer, pick } from './keys.js';
import { defaultsFile, parseSettings, warnOfIgnored } from './settings-text.js';

/** The file comes with a checkout that may be hostile, so nothing in it can name a program, reach outside it, or grant anything. */
export async function readProjectFile(path: string): Promise<Layer | undefined> {
  const file = defaultsFile(path);
  const objection = objectionTo(await lstat(path));
  if (objection) {
    screen.note(warning(`Ignored ${path}: ${objection}.`));
    return undefined;
  }
  const bytes = await readOwnFile(file).catch((error: unknown) => {
    throw badFile(file, `${messageOf(error)}. --no-defaults skips it`);
  });
  const { model, instructions = [], sandbox, hide = [], ...others } = parseSettings(decodeText(bytes, file), file);
  const texts = [instructions].flat();
  if (model !== undefined && (typeof model !== 'string' || model.trim() === ''))
    throw badFile(file, '"model" must be the name of a model');
  if (!texts.every((text) => typeof text === 'string'))
    throw badFile(file, '"instructions" must be text, or a list of texts');
  if (sandbox !== undefined && typeof sandbox !== 'boolean')
    throw badFile(file, '"sandbox" must be true, with no quotes');
  warnOfIgnored(
    [...Object.keys(others), ...(sandbox === false ? ['sandbox'] : [])],
    file,
    'a project may only set "model", "instructions" and "hide", or turn "sandbox" on',
  );
  const written = texts.filter((text) => text.trim() !== '');
  const hidden = await Promise.all([hide].flat().map((entry) => locateHidden(entry, file)));
  const values = {
    model,
    hide: hidden.length > 0 ? hidden : undefined,
    instructions: written.length > 0 ? written : undefined,
    sandbox: sandbox || undefined,
  };
  return { source: path, values: pick(values, () => true) };
}

/** Outside the project, it could hide the user's own rules from the agent. */
async function locateHidden(entry: unknown, file: InputFile): Promise<string> {
  const folder = dirname(file.path);
  const real = typeof entry === 'string' && (await realLocation(resolve(folder, entry)).catch(() => undefined));
  if (real && segmentsBelow(folder, real)) return real;
  throw badFile(file, '"hide" must list paths that stay inside the folder of this file, even through links');
}

function objectionTo(stats: Stats): string | undefined {
  if (!stats.isFile()) return stats.isSymbolicLink() ? 'it is a link' : 'it is not a plain file';
  return stats.uid === process.geteuid?.() ? undefined : 'another user owns it';
}

/** Checks the open file again, because it can be swapped for a link or a pipe after the first look. */
async function readOwnFile({ path, maxBytes }: InputFile): Promise<Buffer> {
  await using handle = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  const objection = objectionTo(await handle.stat());
  if (objection) throw new Error(objection);
  const bytes = await buffer(handle.createReadStream({ end: maxBytes, autoClose: false }));
  if (bytes.length > maxBytes) throw new Error(`it is larger than ${formatBytes(maxBytes)}`);
  return bytes;
}
