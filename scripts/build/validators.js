// Compiles the ACP schema into modules, which .d.ts files in src/transport describe.
// Compiling at run time would cost every host a quarter of a second.
import { readFileSync } from 'node:fs';
import Ajv from 'ajv';
import standaloneCode from 'ajv/dist/standalone/index.js';

const MARKS = ['x-deserialize-default-on-error', 'x-deserialize-default-on-null', 'x-deserialize-skip-invalid-items'];
const schemaUrl = new URL(import.meta.resolve('@agentclientprotocol/sdk/schema/v1/schema.json'));

const isProse = (key, value) => (key === 'description' || key === 'title') && typeof value === 'string';
const readDefinitions = () =>
  JSON.parse(readFileSync(schemaUrl, 'utf8'), (key, value) => (isProse(key, value) ? undefined : value)).$defs;
const $defs = readDefinitions();

/** Nothing reads these fields of an error, and they are a third of the code. */
const UNREAD_FIELDS = /schemaPath:"[^"]*",keyword:"[^"]*",params:\{[^{}]*\},/g;
/** Only keywords that change the data, or refer to other data, would read these arguments. */
const UNREAD_CONTEXT = /, ?parentData(?::\w+)?, ?parentDataProperty(?::(?:"[^"]*"|\w+))?, ?rootData(?:=data)?(?=\})/g;

/** Maps each method to the definition of what one side receives for it. */
function tablesFor(side, otherSide) {
  const received = (sides, suffix) =>
    Object.fromEntries(
      Object.entries($defs)
        .filter(([name, node]) => sides.includes(node['x-side']) && name.endsWith(suffix))
        .map(([name, node]) => [node['x-method'], name]),
    );
  return {
    requests: received([side], 'Request'),
    notifications: received([side, 'protocol'], 'Notification'),
    results: received([otherSide], 'Response'),
  };
}

/** Finds the definitions that the roots lead to, and names a validator for each marked field in them. */
function collect(roots) {
  const all = readDefinitions();
  const reachable = {};
  const checks = new Map();

  /** Many fields have the same shape, and share a validator. */
  function checkFor(node) {
    const { default: _fallback, ...shape } = node;
    const key = JSON.stringify(shape, (name, value) => (name.startsWith('x-') ? undefined : value));
    if (!checks.has(key)) checks.set(key, `check${checks.size}`);
    return checks.get(key);
  }

  function visit(node) {
    if (typeof node !== 'object' || node === null) return;
    // Ajv applies a discriminator to objects only, and would let any other value pass.
    if (node.discriminator) node.type = 'object';
    if (node.$ref) visitDefinition(node.$ref.split('/').pop());
    for (const child of Object.values(node)) visit(child);
    if (MARKS.some((mark) => node[mark])) node['x-check'] = checkFor(node);
    if (node['x-deserialize-skip-invalid-items']) node['x-item-check'] = checkFor(node.items);
  }

  function visitDefinition(name) {
    if (name in reachable) return;
    reachable[name] = all[name];
    visit(all[name]);
  }

  roots.forEach(visitDefinition);
  return { reachable, checks };
}

/**
 * Says the same in forms for which Ajv writes less code. Above all, a `oneOf` of constants builds an error for each
 * one that does not match, even for a valid value.
 */
function streamline(node, definitions) {
  if (typeof node !== 'object' || node === null || Array.isArray(node)) return node;
  if (isEnumeration(node)) return { enum: node.oneOf.map((variant) => variant.const) };
  if (node.discriminator) return streamlineUnion(node);
  const target = node.$ref && definitions[node.$ref.split('/').pop()];
  return target && Object.keys(node).length === 1 && isScalar(target) ? streamline(target, definitions) : node;
}

/** The union has checked that the value is an object with a tag, so its variants need not. */
function streamlineUnion(union) {
  const tag = union.discriminator.propertyName;
  const oneOf = union.oneOf.map(({ type: _object, required = [], properties, ...variant }) => ({
    ...variant,
    required: required.filter((name) => name !== tag),
    properties: { ...properties, [tag]: { const: properties[tag].const } },
  }));
  return { ...union, oneOf, required: [...new Set([...(union.required ?? []), tag])] };
}

const isTextConstant = (node) => node.type === 'string' && 'const' in node && Object.keys(node).length === 2;
const isEnumeration = (node) => Array.isArray(node.oneOf) && node.oneOf.every(isTextConstant);
const isScalar = (node) => node.type === 'string' || isEnumeration(node);

function compile(definitions, exported) {
  // The schema's only length rule is "not empty", so counting code points, which needs Ajv at run time, can be off.
  const ajv = new Ajv({
    strict: false,
    unicode: false,
    logger: false,
    discriminator: true,
    validateFormats: false,
    // Small functions are compiled only if they are used, and V8 does not optimize a huge one at all.
    inlineRefs: false,
    code: { source: true, esm: true },
  });
  ajv.addSchema(
    JSON.parse(JSON.stringify({ $defs: definitions }, (_key, node) => streamline(node, definitions))),
    'acp',
  );
  const references = Object.fromEntries(exported.map((name) => [name, `acp#/$defs/${name}`]));
  const code = standaloneCode(ajv, references).replace(UNREAD_FIELDS, '').replace(UNREAD_CONTEXT, '');
  if (/\b(parentData|rootData)/.test(code)) throw new Error('The validators read an argument that was removed.');
  if (code.includes('require(')) throw new Error('The validators must not need Ajv at run time.');
  return code;
}

const table = (methods) =>
  `new Map([${Object.entries(methods).map(([method, name]) => `['${method}', { definition: '${name}', validate: ${name} }]`)}])`;

function moduleFor(tables) {
  const roots = Object.values(tables).flatMap(Object.values);
  const { reachable, checks } = collect(roots);
  const checkDefinitions = Object.fromEntries([...checks].map(([shape, name]) => [name, JSON.parse(shape)]));
  return [
    compile({ ...reachable, ...checkDefinitions }, [...roots, ...checks.values()]),
    ...Object.entries(tables).map(([name, methods]) => `export const ${name} = ${table(methods)};`),
    `export const fieldChecks = { ${[...checks.values()]} };`,
    `export const definitionsJson = ${JSON.stringify(JSON.stringify(reachable))};`,
  ].join('\n');
}

const clientTables = tablesFor('client', 'agent');
const updateKinds = $defs.SessionUpdate.oneOf.map((variant) => variant.properties.sessionUpdate.const);

export const validatorsCode = `${moduleFor(clientTables)}\nexport const updateKinds = new Set(${JSON.stringify(updateKinds)});`;
export const agentValidatorsCode = moduleFor(tablesFor('agent', 'client'));

const methods = Object.values(clientTables).flatMap(Object.keys);
export const standardMethodsCode = `export const standardMethods = new Set(${JSON.stringify(methods)});`;
