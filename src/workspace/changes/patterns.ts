/** One line of an ignore file or an attributes file. */
export interface Pattern {
  readonly expression: RegExp;
  /** Otherwise it is matched with the last name alone, at any depth. */
  readonly isAnchored: boolean;
  readonly isNegated: boolean;
  readonly isForFolders: boolean;
}

/** The patterns of one file, which outrank those of `outer`. */
export interface Rules {
  /** The absolute path, with a slash at its end, that anchored patterns start from. */
  readonly base: string;
  readonly patterns: readonly Pattern[];
  readonly outer: Rules | undefined;
}

const CLASSES: Readonly<Record<string, string>> = {
  alnum: 'a-zA-Z0-9',
  alpha: 'a-zA-Z',
  blank: ' \\t',
  cntrl: '\\x00-\\x1f\\x7f',
  digit: '0-9',
  graph: '!-~',
  lower: 'a-z',
  print: ' -~',
  punct: '!-/:-@\\[-`{-~',
  space: ' \\t\\n\\r',
  upper: 'A-Z',
  xdigit: '0-9a-fA-F',
};
const TOKEN = /\\.|\[[!^]?\]?(?:\[:[a-z]+:\]|\\.|(?!\[:[a-z]+:\])[^\]\\])*\]|./gs;

/** Whether the last pattern that matches this absolute path selects it. */
export function matches(rules: Rules | undefined, path: string, isFolder = false): boolean {
  if (!rules) return false;
  const name = `${path.slice(path.lastIndexOf('/') + 1)}/`;
  for (let file: Rules | undefined = rules; file; file = file.outer) {
    const relative = `${path.slice(file.base.length)}/`;
    const last = file.patterns.findLast(
      ({ expression, isAnchored, isForFolders }) =>
        (isFolder || !isForFolders) && expression.test(isAnchored ? relative : name),
    );
    if (last) return !last.isNegated;
  }
  return false;
}

export function linesOf(text: string): string[] {
  return text
    .replace(/^\xef\xbb\xbf/, '')
    .split(/\r?\n|\r$/)
    .filter((line) => line !== '' && !line.startsWith('#'));
}

/** Follows gitignore(5). Like git, it drops a pattern that is malformed. */
export function parsePattern(line: string): Pattern | undefined {
  const isNegated = line.startsWith('!');
  const tokens: string[] = line.slice(isNegated ? 1 : 0).match(TOKEN) ?? [];
  while (tokens.at(-1) === ' ') tokens.pop();
  const isForFolders = tokens.at(-1) === '/';
  if (isForFolders) tokens.pop();
  const isAnchored = tokens.includes('/');
  if (tokens[0] === '/') tokens.shift();
  if (tokens.length === 0 || tokens.includes('[') || tokens.includes('\\')) return undefined;

  let groups = 0;
  /** Each inner part takes its first match and never gives it back, so many stars cannot take exponential time. */
  const joinByGaps = (parts: readonly string[], gap: string): string =>
    parts
      .map((part, index) => {
        if (index === 0) return part;
        if (index === parts.length - 1) return `${gap}${part}`;
        groups++;
        return `(?=(?<g${groups}>${gap}?${part}))\\k<g${groups}>`;
      })
      .join('');
  const isAnyDepth = (name: readonly string[]): boolean => name.length > 1 && name.every((token) => token === '*');
  const nameSource = (name: readonly string[]): string => {
    const parts = splitAt(name, (token) => token === '*').map((part) => part.map(tokenSource).join(''));
    return `${joinByGaps(parts, '[^/]*')}/`;
  };
  const names = splitAt(tokens, (token) => token === '/');
  if (isAnyDepth(names.at(-1) ?? [])) names.push(['*']);
  const runs = splitAt(names, isAnyDepth).map((run) => run.map(nameSource).join(''));
  try {
    return { expression: new RegExp(`^${joinByGaps(runs, '(?:[^/]*/)*')}$`), isAnchored, isNegated, isForFolders };
  } catch {
    return undefined;
  }
}

function tokenSource(token: string): string {
  const literal = (text: string): string => text.slice(-1).replace(/\W/, '\\$&');
  if (token === '?') return '[^/]';
  if (!token.startsWith('[')) return literal(token);
  const isNegated = /^\[[!^]/.test(token);
  const members = token
    .slice(isNegated ? 2 : 1, -1)
    .replace(/\[:([a-z]+):\]|\\.|[^-]/gs, (member, name?: string) => (name ? (CLASSES[name] ?? '') : literal(member)));
  return `(?!/)[${isNegated ? '^' : ''}${members}]`;
}

function splitAt<T>(items: readonly T[], isDivider: (item: T) => boolean): T[][] {
  const parts: T[][] = [[]];
  for (const item of items) {
    if (isDivider(item)) parts.push([]);
    else parts.at(-1)?.push(item);
  }
  return parts;
}
