// The `which` package does this job, but it is CommonJS and fails on import in a host that is bundled as ESM.
import { access, constants, stat } from 'node:fs/promises';
import { basename, delimiter, join } from 'node:path';

/** Finds an executable file as a shell would. A command with a slash is a path, and is not looked up in `searchPath`. */
export async function findProgram(command: string, searchPath = process.env.PATH ?? ''): Promise<string | undefined> {
  const isPath = basename(command) !== command;
  const paths = isPath ? [command] : searchPath.split(delimiter).map((folder) => join(folder, command));
  for (const file of paths.flatMap(withExtensions)) {
    if (await isExecutableFile(file)) return file;
  }
  return undefined;
}

function withExtensions(path: string): string[] {
  if (process.platform !== 'win32') return [path];
  const extensions = (process.env.PATHEXT ?? '.EXE;.CMD;.BAT;.COM').split(delimiter);
  return [...extensions.map((extension) => path + extension), path];
}

async function isExecutableFile(file: string): Promise<boolean> {
  try {
    await access(file, constants.X_OK);
    return (await stat(file)).isFile();
  } catch {
    return false;
  }
}
