import { isBuiltin } from 'node:module';
import { dirname, join, relative } from 'node:path';
import { LAYERS } from '../layers.js';
import { VALIDATORS } from './plugins.js';
import { root } from './project.js';

const source = join(root, 'src');
const rowOf = (id) => LAYERS.findIndex((row) => row.includes(relative(source, id).split(/[\\/]/)[0]));
const isNodeModule = (id) => isBuiltin(id) || id.startsWith('\0builtin:');

/**
 * Left alone, the bundler cuts a chunk for each combination of lazy imports, and a start loads a hundred files. So
 * each module that `everyday` imports goes into one chunk for the smallest entry point that needs it. Any other module of
 * the lazy parts that `opening` leads to goes with the first of them that needs it.
 */
export function fewChunks(everyday, others, { splitsLazyParts = true, opening = [] } = {}) {
  const reached = new Map();
  function importsOf(start, graph) {
    if (reached.has(start)) return reached.get(start);
    if (!graph.getModuleInfo(start)) throw new Error(`${start} is not in the bundle.`);
    const ids = new Set(graph.getModuleInfo(start).importedIds);
    for (const id of ids) for (const imported of graph.getModuleInfo(id)?.importedIds ?? []) ids.add(imported);
    reached.set(start, ids);
    return ids;
  }

  /** The modules that an entry point loads lazily, at any depth, in the folder that it belongs to. */
  function lazyPartsOf(entry, graph) {
    const parts = new Set([entry]);
    for (const part of parts) {
      for (const id of [part, ...importsOf(part, graph)]) {
        for (const lazy of graph.getModuleInfo(id)?.dynamicallyImportedIds ?? [])
          if (lazy.startsWith(dirname(entry))) parts.add(lazy);
      }
    }
    return [...parts];
  }

  let starts;
  function name(id, graph) {
    if (id.endsWith(join('generated', VALIDATORS))) return VALIDATORS;
    if (!importsOf(everyday, graph).has(id)) {
      const part = opening.find((start) => start === id || importsOf(start, graph).has(id));
      return part && !others.includes(id) ? relative(source, part).replace(/\W/g, '-').replace(/ts$/, 'lazy') : null;
    }
    // Otherwise a lazy part of a small entry point, such as the launcher, would load all of `everyday` for one module.
    starts ??= [
      everyday,
      ...others
        .filter((entry) => entry !== everyday)
        .flatMap((entry) => (splitsLazyParts ? lazyPartsOf(entry, graph) : entry)),
    ];
    const users = starts.filter((user) => importsOf(user, graph).has(id) || (user === id && !others.includes(id)));
    const sizeOf = (user) => importsOf(user, graph).size;
    // With one order for all modules, no chunks import each other. An upper layer must not get a lower one's modules.
    const [smallest] = users.sort((one, other) => rowOf(other) - rowOf(one) || sizeOf(one) - sizeOf(other));
    // An entry point that needs nothing of Node's must not get it with a chunk that it shares.
    const isPortable = users.some((user) => ![...importsOf(user, graph)].some(isNodeModule));
    const entry = relative(source, smallest).replace(/(\Windex)?\.ts$/, '');
    return entry.replace(/\W/g, '-') + (isPortable ? '-portable' : '');
  }
  return { groups: [{ name, includeDependenciesRecursively: false }] };
}
