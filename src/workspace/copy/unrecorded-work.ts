import { basename, join, relative } from 'node:path';
import { isWithin } from '../../sandbox/files/mounts.js';
import { entriesOf, look } from '../../sandbox/files/trace-path.js';
import { createBreather } from './breather.js';
import { type PrivateCopy, RECORD_FILE } from './private-copy.js';

/** Installed packages, caches and logs. Nearly every test run writes some, and can write them again. */
const REMADE_NAMES = [
  /^(node_modules|__pycache__|obj|coverage|htmlcov|\.DS_Store)$/,
  /^\.(next|nuxt|svelte-kit|turbo|gradle|tox|nox|nyc_output|coverage|[\w-]*cache)$/,
  /\.(log|pyc|o|class|tsbuildinfo|egg-info)$/,
];
/** Once sources have been brought back, they can make this again. Until then it may be the very thing that was asked for. */
const BUILD_OUTPUT = /^(dist|build|target)$/;
/** A folder with one of these files is a cache or a Python environment, whatever its name. */
const REMADE_MARKS = ['CACHEDIR.TAG', 'pyvenv.cfg'];

/**
 * Whether the agent wrote a file that the way back does not see: an ignored one, or one beside a project that is a sub-folder.
 * `isRecorded` takes a path from the project.
 */
export async function hasUnrecordedWork(
  copy: PrivateCopy,
  isRecorded: (path: string) => boolean,
  wasDelivered: boolean,
): Promise<boolean> {
  const remade = wasDelivered ? [...REMADE_NAMES, BUILD_OUTPUT] : REMADE_NAMES;
  const { top, path: project, folder, record } = copy;
  // The record is written once, when the copy is complete. So a file that changed later is the agent's.
  const madeAtMs = look(join(folder, RECORD_FILE))?.ctimeMs ?? 0;
  const ignoredBeside = record.ignoredFolders.map((path) => join(top, path));
  // In the project, whatever is not ignored is recorded, so a source folder that is named `build` loses nothing here.
  const isDisposable = (path: string): boolean =>
    !isWithin(path, project) &&
    (isWithin(project, path) || !isWithin(top, path) || ignoredBeside.some((one) => isWithin(one, path))) &&
    remade.some((name) => name.test(basename(path)));
  const overlays = copy.overlays.filter(
    ({ path }) => !isDisposable(join(project, path)) && !isMarked(join(copy.project, path)),
  );
  const breathe = createBreather();
  const folders = [top, ...overlays.map(({ upper }) => upper)];
  for (const parent of folders) {
    for (const entry of entriesOf(parent)) {
      const path = join(parent, entry.name);
      if (entry.name === '.git' || isDisposable(path)) continue;
      if (entry.isDirectory()) {
        if (isWithin(path, project) || !isMarked(path)) folders.push(path);
      } else if ((entry.isFile() || entry.isSymbolicLink()) && (look(path)?.ctimeMs ?? 0) > madeAtMs) {
        if (!isRecorded(relative(project, path))) return true;
      }
    }
    await breathe();
  }
  return false;
}

function isMarked(folder: string): boolean {
  return REMADE_MARKS.some((name) => look(join(folder, name)));
}
