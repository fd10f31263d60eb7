const ZOD_TYPE = /\bz\.(?:core\.\$)?Zod(\w+)/;
const SCALARS = { Int: 'number', URL: 'string' };

const listed = (tuple: string) => splitArguments(tuple, 0).values.join(' | ');
const fields = (shape: string) => shape.replace(/(\w+): \?/g, '$1?: ');

/** What each of Zod's types accepts, given its type arguments. One that is not here keeps its name. */
const PLAIN: Record<string, (...values: string[]) => string> = {
  Array: (item) => `Array<${item}>`,
  Branded: (value, brand) => `${value} & Brand<${brand}>`,
  Custom: (value) => value,
  Default: (value) => `Defaulted<${value}>`,
  DiscriminatedUnion: listed,
  Enum: (members) => [...members.matchAll(/: (.*);/g)].map(([, member]) => member).join(' | '),
  Lazy: (value) => value,
  Literal: (value) => value,
  Nullable: (value) => `${value} | null`,
  Object: (shape, mode) => (mode?.endsWith('$loose') ? `Loose<${oneLine(shape)}>` : oneLine(shape)),
  Optional: (value) => `?${value}`,
  Union: listed,
};

/** Writes each Zod schema in a declaration as the plain type that it describes, since only that is promised. */
export function withPlainTypes(text: string): string {
  const match = ZOD_TYPE.exec(text);
  if (!match) return text.replaceAll('z.$brand', 'Brand').replaceAll('z.core.$partial', 'Partial');
  const [whole, name] = match;
  const [before, start] = [text.slice(0, match.index), match.index + whole.length];
  if (text[start] !== '<') return withPlainTypes(before + (SCALARS[name] ?? name.toLowerCase()) + text.slice(start));

  const { values, end } = splitArguments(text, start);
  const inner = values.map(withPlainTypes);
  return withPlainTypes(before + (PLAIN[name]?.(...inner) ?? `${name}<${inner.join(', ')}>`) + text.slice(end));
}

/** A small object takes one line. */
function oneLine(shape: string): string {
  const text = fields(shape);
  const joined = text.replace(/\s+/g, ' ');
  return joined.length <= 100 ? joined : text;
}

/** Splits the list whose bracket opens at `start` at its own commas. */
function splitArguments(text: string, start: number): { values: string[]; end: number } {
  const values = [''];
  let [depth, end] = [1, start + 1];
  for (; end < text.length; end += 1) {
    if ('<[{'.includes(text[end])) depth += 1;
    if ('>]}'.includes(text[end]) && --depth === 0) break;
    if (depth === 1 && text[end] === ',') values.push('');
    else values[values.length - 1] += text[end];
  }
  return { values: values.map((value) => value.trim().replace(/^readonly /, '')), end: end + 1 };
}
