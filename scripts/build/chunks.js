/**
 * Left alone, the bundler cuts a chunk for each combination of lazy imports, and a start loads a hundred files. So the
 * modules that `everyday` imports are cut only where one of `others` needs a part of them. All are paths of modules.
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

  const names = new Map();
  function name(id, graph) {
    if (!importsOf(everyday, graph).has(id)) return null;
    const users = others.filter((other) => importsOf(other, graph).has(id)).join();
    if (!names.has(users)) names.set(users, `shared${names.size}`);
    return names.get(users);
  }
  return { groups: [{ name, includeDependenciesRecursively: false }] };
}
