import { isBuiltin } from 'node:module';
import { join, relative } from 'node:path';
import { root } from './project.js';

const isNodeModule = (id) => isBuiltin(id) || id.startsWith('\0builtin:');

/**
 * Left alone, the bundler cuts a chunk for each combination of lazy imports, and a start loads a hundred files. So
 * each module that `everyday` imports goes into one chunk for the smallest entry point that needs it.
 */
export function fewChunks(everyday, others) {
  const reached = new Map();
  function importsOf(start, graph) {
    if (reached.has(start)) return reached.get(start);
    if (!graph.getModuleInfo(start)) throw new Error(`${start} is not in the bundle.`);
    const ids = new Set(graph.getModuleInfo(start).importedIds);
    for (const id of ids) for (const imported of graph.getModuleInfo(id)?.importedIds ?? []) ids.add(imported);
    reached.set(start, ids);
    return ids;
  }

  function name(id, graph) {
    if (!importsOf(everyday, graph).has(id)) return null;
    const users = [everyday, ...others].filter((user) => importsOf(user, graph).has(id));
    const [smallest] = users.sort((one, other) => importsOf(one, graph).size - importsOf(other, graph).size);
    // An entry point that needs nothing of Node's must not get it with a chunk that it shares.
    const isPortable = users.some((user) => ![...importsOf(user, graph)].some(isNodeModule));
    const entry = relative(join(root, 'src'), smallest).replace(/(\Windex)?\.ts$/, '');
    return entry.replace(/\W/g, '-') + (isPortable ? '-portable' : '');
  }
  return { groups: [{ name, includeDependenciesRecursively: false }] };
}
