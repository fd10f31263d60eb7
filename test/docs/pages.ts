import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url));
const manual = readdirSync(join(root, 'docs'), { recursive: true, encoding: 'utf8' }).filter((name) =>
  name.endsWith('.md'),
);
export const pages = ['README.md', 'CONTRIBUTING.md', ...manual.map((name) => `docs/${name}`)];
export const read = (path: string) => readFileSync(join(root, path), 'utf8');
export const snippetsOf = (page: string, language = 'ts') =>
  [...read(page).matchAll(/^```(\w+)\n(.*?)^```$/gms)].flatMap(([, tag, code]) => (tag === language ? code : []));
