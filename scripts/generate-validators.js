// Compiles the ACP schema into dist/transport/validators.js, which src/transport/validators.d.ts describes.
// Compiling at run time would cost every host a quarter of a second.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import Ajv from 'ajv';
import standaloneCode from 'ajv/dist/standalone/index.js';

const MARKS = ['x-deserialize-default-on-error', 'x-deserialize-default-on-null', 'x-deserialize-skip-invalid-items'];
const schemaUrl = new URL(import.meta.resolve('@agentclientprotocol/sdk/schema/v1/schema.json'));
const outputUrl = new URL('../dist/transport/validators.js', import.meta.url);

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

const checkDefinitions = Object.fromEntries([...checks].map(([shape, name]) => [name, JSON.parse(shape)]));
// The schema's only length rule is "not empty", so counting code points, which needs Ajv at run time, can be off.
const ajv = new Ajv({
  strict: false,
  unicode: false,
  logger: false,
  discriminator: true,
  validateFormats: false,
  code: { source: true, esm: true },
});
ajv.addSchema({ $defs: { ...reachable, ...checkDefinitions } }, 'acp');
const exported = [...roots, ...checks.values()];
const code = standaloneCode(ajv, Object.fromEntries(exported.map((name) => [name, `acp#/$defs/${name}`])));
if (code.includes('require(')) throw new Error('The validators must not need Ajv at run time.');

const table = (methods) =>
  `new Map([${Object.entries(methods).map(([method, name]) => `['${method}', { definition: '${name}', validate: ${name} }]`)}])`;
const updateKinds = $defs.SessionUpdate.oneOf.map((variant) => variant.properties.sessionUpdate.const);

mkdirSync(new URL('.', outputUrl), { recursive: true });
writeFileSync(
  outputUrl,
  [
    '// Generated from the schema of the Agent Client Protocol (Apache-2.0, the ACP project).',
    code,
    ...Object.entries(tables).map(([name, methods]) => `export const ${name} = ${table(methods)};`),
    `export const fieldChecks = { ${[...checks.values()]} };`,
    `export const updateKinds = new Set(${JSON.stringify(updateKinds)});`,
    `export const definitionsJson = ${JSON.stringify(JSON.stringify(reachable))};`,
  ].join('\n'),
);
