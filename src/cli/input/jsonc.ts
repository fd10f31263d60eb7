import { type Node, type ParseError, parseTree, printParseErrorCode, visit } from 'jsonc-parser';
import { badFile, type InputFile, readText } from './files.js';

const MAX_DEPTH = 128;

type ReadNumber = (digits: string) => unknown;

/** Reads JSON as editors save it, with comments and trailing commas. By default numbers stay text, with every digit. */
export async function readJsonc(file: InputFile, readNumber: ReadNumber = String): Promise<unknown> {
  return parseJsonc(await readText(file), file, readNumber);
}

export function parseJsonc(text: string, file: InputFile, readNumber: ReadNumber): unknown {
  if (text.trim() === '') throw badFile(file, 'it is empty');
  assertShallow(text, file);
  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, { allowTrailingComma: true });
  const [fault] = errors;
  if (tree && !fault) return toValue(tree, text, readNumber);
  // The text around the fault is not quoted, because it can hold a token.
  const lines = text.slice(0, fault?.offset).split('\n');
  const cause = fault
    ? printParseErrorCode(fault.error)
        .replace(/\B[A-Z]/g, ' $&')
        .toLowerCase()
    : 'no value';
  throw badFile(file, `it is not JSON (${cause} on line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1})`);
}

/** The parser is recursive, and would run out of stack. */
function assertShallow(text: string, file: InputFile): void {
  let depth = 0;
  const enter = (): void => {
    if (++depth > MAX_DEPTH) throw badFile(file, `it nests deeper than ${MAX_DEPTH} levels`);
  };
  const leave = (): void => void depth--;
  visit(text, { onObjectBegin: enter, onArrayBegin: enter, onObjectEnd: leave, onArrayEnd: leave });
}

function toValue({ type, children = [], value, offset, length }: Node, text: string, readNumber: ReadNumber): unknown {
  if (type === 'number') return readNumber(text.slice(offset, offset + length));
  const members = children.map((child) => toValue(child, text, readNumber));
  if (type === 'object') return Object.fromEntries(members as [string, unknown][]);
  return type === 'array' || type === 'property' ? members : value;
}
