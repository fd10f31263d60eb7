// Compiles the ACP schema into two modules, which .d.ts files in src/transport describe.
// Compiling at run time would cost every host a quarter of a second.
import { readFileSync } from 'node:fs';
import Ajv from 'ajv';
import standaloneCode from 'ajv/dist/standalone/index.js';

const MARKS = ['x-deserialize-default-on-error', 'x-deserialize-default-on-null', 'x-deserialize-skip-invalid-items'];
const schemaUrl = new URL(import.meta.resolve('@agentclientprotocol/sdk/schema/v1/schema.json'));

const isProse = (key, value) => (key === 'description' || key === 'title') && typeof value === 'string';
const { $defs } = JSON.parse(readFileSync(schemaUrl, 'utf8'), (key, value) =>
  isProse(key, value) ? undefined : value,
);

/** Maps each method to the definition of what a client receives for it. */
function received(side, suffix) {
  const definitions = Object.entries($defs).filter(
    ([name, node]) => side.includes(node['x-side']) && name.endsWith(suffix),
  );
  return Object.fromEntries(definitions.map(([name, node]) => [node['x-method'], name]));
}

const tables = {
  requests: received(['client'], 'Request'),
  notifications: received(['client', 'protocol'], 'Notification'),
  results: received(['agent'], 'Response'),
};
const roots = Object.values(tables).flatMap(Object.values);

const reachable = {};
const checks = new Map();

/** Gives a marked field a validator of its own. Many fields have the same shape, and share one. */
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
  reachable[name] = $defs[name];
  visit($defs[name]);
}

roots.forEach(visitDefinition);

/**
 * Says the same in forms for which Ajv writes less code. Above all, a `oneOf` of constants builds an error for each
 * one that does not match, even for a valid value.
 */
function streamline(_key, node) {
  if (typeof node !== 'object' || node === null || Array.isArray(node)) return node;
  if (isEnumeration(node)) return { enum: node.oneOf.map((variant) => variant.const) };
  if (node.discriminator) return streamlineUnion(node);
  const target = node.$ref && reachable[node.$ref.split('/').pop()];
  return target && Object.keys(node).length === 1 && isScalar(target) ? streamline('', target) : node;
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

const checkDefinitions = Object.fromEntries([...checks].map(([shape, name]) => [name, JSON.parse(shape)]));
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
ajv.addSchema(JSON.parse(JSON.stringify({ $defs: { ...reachable, ...checkDefinitions } }, streamline)), 'acp');
const exported = [...roots, ...checks.values()];
/** Nothing reads these fields of an error, and they are a third of the code. */
const UNREAD_FIELDS = /schemaPath:"[^"]*",keyword:"[^"]*",params:\{[^{}]*\},/g;
/** Only keywords that change the data, or refer to other data, would read these arguments. */
const UNREAD_CONTEXT = /, ?parentData(?::\w+)?, ?parentDataProperty(?::(?:"[^"]*"|\w+))?, ?rootData(?:=data)?(?=\})/g;
const references = Object.fromEntries(exported.map((name) => [name, `acp#/$defs/${name}`]));
const code = standaloneCode(ajv, references).replace(UNREAD_FIELDS, '').replace(UNREAD_CONTEXT, '');
if (/\b(parentData|rootData)/.test(code)) throw new Error('The validators read an argument that was removed.');
if (code.includes('require(')) throw new Error('The validators must not need Ajv at run time.');

const table = (methods) =>
  `new Map([${Object.entries(methods).map(([method, name]) => `['${method}', { definition: '${name}', validate: ${name} }]`)}])`;
const updateKinds = $defs.SessionUpdate.oneOf.map((variant) => variant.properties.sessionUpdate.const);

export const validatorsCode = [
  code,
  ...Object.entries(tables).map(([name, methods]) => `export const ${name} = ${table(methods)};`),
  `export const fieldChecks = { ${[...checks.values()]} };`,
  `export const updateKinds = new Set(${JSON.stringify(updateKinds)});`,
  `export const definitionsJson = ${JSON.stringify(JSON.stringify(reachable))};`,
].join('\n');

const methods = Object.values(tables).flatMap(Object.keys);
export const standardMethodsCode = `export const standardMethods = new Set(${JSON.stringify(methods)});`;
