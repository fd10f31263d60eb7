import { relative } from 'node:path';
import type { AgentToolCall } from '../../protocol/items.js';
import { readPatchHeaders } from './patch-headers.js';
import type { Workspace } from './workspace.js';

const PATH_ARGUMENT = /(path|root|file|file_?name|dir|directory|folder|destination)s?$/i;
/**
 * The arguments that hold a file's own text, or words about the change. This list is the only exception: a name that is
 * missing from it can deny an edit, and can never approve one.
 */
const TEXT_ARGUMENT =
  /^((old|new)_?(string|str|text|content|source|lines)|(file_?)?(text|contents?)|code(_edit)?|search|replace(ment)?|description|explanation|instructions?)$/i;
const NEW_TEXT_ARGUMENT = /^(new_?(string|str|text|content|source|lines)|file_?(text|contents?)|replace(ment)?)$/i;
const COMMAND_ARGUMENT = /^(commands?|command_?line|cmd|script|argv)$/i;
/** A common kind of editing tool calls its choice of operation "command". */
const EDITOR_OPERATION = /^(view|create|write|insert|str_replace|undo_edit)$/;
/** A call that mentions more is not understood. */
export const MAX_PATHS = 1000;
const WORD_BREAK = /[\s,;="'`]+/;

/** Everything in a call that could be a path, and the signs of what the call does. */
export interface Mentions {
  /** What the call gives as a path. */
  readonly stated: Set<string>;
  /** Every other name and value among its arguments, since a tool could use any of them as a path. */
  readonly possible: Set<string>;
  /** The text of files. */
  readonly ownText: string[];
  /** The first command among its arguments, at any depth. */
  command?: string;
  /** Whether its arguments hold a patch, or new text for a file. */
  writes?: boolean;
}

export function readArguments(input: unknown, mentions: Mentions = noMentions()): Mentions {
  visit(input, '', mentions);
  return mentions;
}

/** Reads all the states of one call, and its title. */
export function readMentions(states: readonly AgentToolCall[], title: string, workspace: Workspace): Mentions {
  const mentions = noMentions();
  const { stated, possible, ownText } = mentions;
  const prose = [title];
  for (const { input, locations, content } of states) {
    readArguments(input, mentions);
    for (const { path } of locations) stated.add(path);
    for (const part of content) {
      if (part.type === 'diff') {
        stated.add(part.path);
        ownText.push(part.oldText ?? '', part.newText);
      } else if (part.type === 'resource') possible.add(part.uri.replace(/^file:\/\/(?=\/[^%]*$)/, ''));
      else if (part.type === 'text' && !visitJson(part.text, mentions)) prose.push(part.text);
    }
  }

  // One value can hold several paths.
  const wordsOf = wordSplitter(workspace);
  const roots = workspace.roots;
  const values = [...stated, ...possible].filter((value) => !roots.includes(value));
  for (const value of values) {
    // Text of several lines is no path, though its words may be.
    if (value.includes('\n')) possible.delete(value);
    for (const word of wordsOf(value)) if (/[\p{L}\p{N}~]|\.\./u.test(word)) possible.add(word);
  }
  // A title may quote the text that is being changed.
  const quotesFile = (word: string): boolean => ownText.some((text) => text.includes(word));
  const pathLike = new Set(
    prose.flatMap(wordsOf).filter((word) => /^[~.]|\//.test(word) && /[\p{L}\p{N}]/u.test(word)),
  );
  for (const word of pathLike) if (pathLike.size > MAX_PATHS || !quotesFile(word)) possible.add(word);
  return mentions;
}

/** The paths of the workspace's own folders are kept whole, since they may have blanks in them. */
function wordSplitter({ cwd, roots: [, ...additionalDirectories] }: Workspace): (text: string) => string[] {
  const folders = additionalDirectories
    .flatMap((folder) => [folder, relative(cwd, folder)])
    .filter((folder) => WORD_BREAK.test(folder));
  // No path has a NUL in it, so NULs can mark where a folder stood.
  const hide = (text: string, folder: string, index: number): string => text.replaceAll(`${folder}/`, `\0${index}\0/`);
  const restore = (word: string, folder: string, index: number): string =>
    word.replaceAll(`\0${index}\0`, () => folder);
  return (text) =>
    folders
      .reduce(hide, text.replaceAll(`${cwd}/`, './'))
      .split(WORD_BREAK)
      .map((word) => folders.reduce(restore, trimPunctuation(word)));
}

function noMentions(): Mentions {
  return { stated: new Set(), possible: new Set(), ownText: [] };
}

function visit(value: unknown, name: string, mentions: Mentions): void {
  if (typeof value === 'string') visitText(value, name, mentions);
  else if (Array.isArray(value)) for (const item of value) visit(item, name, mentions);
  else if (typeof value === 'object' && value !== null) {
    for (const [key, member] of Object.entries(value)) {
      if (key !== '') (/[./]/.test(key) ? mentions.stated : mentions.possible).add(key);
      if (COMMAND_ARGUMENT.test(key)) mentions.command ??= asCommand(member);
      if (NEW_TEXT_ARGUMENT.test(key) && typeof member === 'string') mentions.writes = true;
      visit(member, key, mentions);
    }
  }
}

function asCommand(value: unknown): string | undefined {
  if (typeof value === 'string') return EDITOR_OPERATION.test(value) ? undefined : value;
  return value === null ? undefined : JSON.stringify(value);
}

function visitText(text: string, name: string, mentions: Mentions): void {
  if (text === '') return;
  const isOwnText = TEXT_ARGUMENT.test(name);
  const patch = readPatchHeaders(text, isOwnText);
  if (patch) {
    mentions.writes = true;
    for (const path of patch.paths) mentions.stated.add(path);
    for (const line of patch.otherLines) mentions.possible.add(line);
    mentions.ownText.push(text);
  } else if (isOwnText) mentions.ownText.push(text);
  else if (PATH_ARGUMENT.test(name)) mentions.stated.add(text);
  else if (!visitJson(text, mentions)) mentions.possible.add(text);
}

/** Some agents give a tool's arguments as JSON text. Returns whether this was such text. */
function visitJson(text: string, mentions: Mentions): boolean {
  if (!/^\s*\{/.test(text)) return false;
  try {
    visit(JSON.parse(text), '', mentions);
    return true;
  } catch {
    return false;
  }
}

function trimPunctuation(word: string): string {
  const trimmed = word.replace(/^[([{<]+/, '');
  const ending = ['...', '…', ':', ')', ']', '}', '>', '?'].find((mark) => trimmed.endsWith(mark));
  return ending ? trimmed.slice(0, -ending.length) : trimmed;
}
