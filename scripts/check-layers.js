// Holds src/ to scripts/layers.js, and finds cycles between files, even those of types alone.
import { readdirSync, readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { join, posix } from 'node:path';
import { EXCEPTIONS, LAYERS, PUBLIC_ONLY, SPEAKS_ACP, WITHOUT_NODE } from './layers.js';

const IMPORT = /^(?:import|export)\b[^;'=]*?\bfrom '([^']+)'|^import '([^']+)'|\bimport\(\s*'([^']+)'/gm;

const { exports } = JSON.parse(readFileSync(new URL('../package.json', import.meta.url), 'utf8'));
const entryPoints = Object.values(exports).flatMap((target) => target.default?.slice('./dist/'.length, -3) ?? []);
const source = process.argv[2] ?? 'src';

const folderOf = (module) => module.split('/')[0];
const rowOf = (folder) => LAYERS.findIndex((row) => row.includes(folder));
const isWithin = (module, place) => `${module}/`.startsWith(`${place}/`);

/** Each module, such as `support/text`, with the modules and the packages that it imports. */
const graph = new Map();
for (const file of readdirSync(source, { recursive: true }).filter((name) => name.endsWith('.ts'))) {
  const module = file.replaceAll('\\', '/').replace(/(\.d)?\.ts$/, '');
  const names = [...readFileSync(join(source, file), 'utf8').matchAll(IMPORT)].map((match) => match.findLast(Boolean));
  const relative = names.filter((name) => name.startsWith('.'));
  graph.set(module, {
    modules: new Set(relative.map((name) => posix.join(module, '..', name).replace(/\.js$/, ''))),
    packages: new Set(names.filter((name) => !name.startsWith('.'))),
  });
}

function ruleAgainstModule(folder, imported) {
  const target = folderOf(imported);
  if (target === folder) return undefined;
  if (rowOf(target) <= rowOf(folder)) return `${target} is not in a row below ${folder}`;
  if (['provider', 'transport'].includes(target) && !SPEAKS_ACP.includes(folder)) return `${folder} knows no ACP`;
  const isPublic = target === 'support' || entryPoints.includes(imported);
  return PUBLIC_ONLY.includes(folder) && !isPublic ? `${folder} uses only entry points` : undefined;
}

function ruleAgainstPackage(folder, name) {
  if (name.startsWith('@agentclientprotocol/') && !SPEAKS_ACP.includes(folder)) return `${folder} knows no ACP`;
  return isBuiltin(name) && WITHOUT_NODE.includes(folder) ? `${folder} must run in a browser` : undefined;
}

const problems = new Set();
const unused = new Set(EXCEPTIONS);
for (const [module, { modules, packages }] of graph) {
  const folder = folderOf(module);
  if (rowOf(folder) < 0) {
    problems.add(`The table of layers lacks ${folder}.`);
    continue;
  }
  for (const imported of modules) {
    const rule = ruleAgainstModule(folder, imported);
    if (!rule) continue;
    const exception = EXCEPTIONS.find(([from, to]) => isWithin(module, from) && isWithin(imported, to));
    if (exception) unused.delete(exception);
    else problems.add(`${module} imports ${imported}, but ${rule}.`);
  }
  for (const name of packages) {
    const rule = ruleAgainstPackage(folder, name);
    if (rule) problems.add(`${module} imports ${name}, but ${rule}.`);
  }
}
for (const [from, to] of unused) problems.add(`${from} no longer needs its exception for ${to}.`);

const visited = new Set();
function findCycles(module, path) {
  if (path.includes(module)) problems.add(`A cycle: ${[...path.slice(path.indexOf(module)), module].join(' > ')}.`);
  if (visited.has(module)) return;
  visited.add(module);
  for (const imported of graph.get(module)?.modules ?? []) findCycles(imported, [...path, module]);
}
for (const module of graph.keys()) findCycles(module, []);

if (problems.size > 0) {
  console.error(`${[...problems].join('\n')}\nThe rules and their exceptions are in scripts/layers.js.`);
  process.exitCode = 1;
}
