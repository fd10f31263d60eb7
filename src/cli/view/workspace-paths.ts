let prefix: string | undefined;

/** From now on, paths below this folder are shown without it. */
export function showPathsFrom(workspace: string): void {
  prefix = `${workspace}/`;
}

/** A path that might lead out of the workspace stays whole. */
export function fromWorkspace(path: string): string {
  const rest = prefix && path.startsWith(prefix) ? path.slice(prefix.length) : '';
  return /^($|[/~])|(^|\/)\.\.(\/|$)/.test(rest) ? path : rest;
}

/** Shortens the paths in a title. Never use it on a command, which must be shown as it runs. */
export function withShortPaths(title: string): string {
  if (!prefix) return title;
  const pattern = new RegExp(`(?<=^|[\\s"'\`(])${prefix.replace(/[^\w/]/g, '\\$&')}\\S+`, 'g');
  return title.replace(pattern, fromWorkspace);
}
