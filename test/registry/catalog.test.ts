import { createAcpInstallPlan, parseAcpRegistrySnapshot, searchAcpRegistry } from 'acp-host/registry';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { catalog, coded, entry } from './catalogs.js';

const LINUX = 'linux-x86_64';
const source = 'https://catalog.test/v1/registry.json';
const parse = (...agents) => parseAcpRegistrySnapshot({ content: catalog(...agents), source });
const onLinux = (fields) => ({ binary: { [LINUX]: { archive: 'https://files.test/a.tgz', cmd: './a', ...fields } } });
const npx = { npx: { package: 'demo@1.0.0' } };
const thrown = (code, message?) => expect.objectContaining(coded(code, message));

describe('parsing', () => {
  test.each([
    [{ cmd: './dist\\agent.cmd' }, { executable: 'dist/agent.cmd' }],
    [{ cmd: 'agent.exe' }, { executable: 'agent.exe', args: [], env: {} }],
    [{ archive: 'https://files.test/1%2B2/a-1%2B2.tar.gz' }, { archive: 'https://files.test/1%2B2/a-1%2B2.tar.gz' }],
    [{ archive: 'https://files.test/a.tar.bz2?download=1' }, { format: 'tar.bz2' }],
    [{ archive: 'https://files.test/a.ZIP' }, { format: 'zip' }],
    [{ archive: 'https://files.test/agent-1.5.1-linux' }, { format: 'raw' }],
    [{ archive: '../files/a.tar' }, { archive: 'https://catalog.test/files/a.tar', format: 'tar' }],
    [{ sha256: 'AB'.repeat(32) }, { sha256: 'ab'.repeat(32) }],
    [{ sha256: null, args: null, signature: 'new field' }, { args: [] }],
  ])('a binary with %j is understood', (published, expected) => {
    expect(parse(entry(onLinux(published)))).toMatchObject({ entries: [{ distributions: [expected] }], problems: [] });
  });

  test.each([
    ['npx', '@scope/agent@1.2.3-beta.1', '@scope/agent', '1.2.3-beta.1'],
    ['npx', '@scope/agent', '@scope/agent', '1.0.0'],
    ['uvx', 'agent-acp==0.9.30', 'agent-acp', '0.9.30'],
    ['uvx', 'agent[acp]@0.1.44', 'agent[acp]', '0.1.44'],
  ])('the %s package %s is one exact version', (kind, specifier, name, version) => {
    const { entries } = parse(entry({ [kind]: { package: specifier } }));
    expect(entries[0].distributions).toEqual([{ kind, package: name, version, args: [], env: {} }]);
  });

  test.each([
    onLinux({ cmd: '../../bin/sh' }),
    onLinux({ cmd: '..\\a' }),
    onLinux({ cmd: '/bin/sh' }),
    onLinux({ cmd: './' }),
    onLinux({ sha256: '' }),
    onLinux({ archive: 'file:///tmp/agent' }),
    onLinux({ archive: 'ftp://files.test/a.zip' }),
    onLinux({ archive: 'https://files.test/a.tar.xz' }),
    onLinux({ env: { 'A=B': 'c' } }),
    ...['a@latest', 'a@^1.0.0', 'a@1.0.0-x.tgz', '--global', '../a', 'user/repo', 'a@npm:b@1.0.0'].map((name) => ({
      npx: { package: name },
    })),
    ...['a>=1', 'a==1.*', 'a @ https://files.test/a.whl', '-e.'].map((name) => ({ uvx: { package: name } })),
  ])('the distribution %j is reported and left out', (distribution) => {
    const snapshot = parse(entry(distribution));
    expect(snapshot).toMatchObject({ entries: [{ distributions: [] }], problems: [{ index: 0, id: 'demo' }] });
    expect(() => createAcpInstallPlan(snapshot, { id: 'demo', target: LINUX })).toThrow(
      thrown('registry_distribution_unavailable', snapshot.problems[0].message),
    );
  });

  test('bad entries are reported, and hide no others', () => {
    const { entries, problems } = parse(
      null,
      entry(npx, { id: '../up' }),
      entry(npx, { version: '1/../..' }),
      entry({ ...npx, docker: {}, binary: { 'plan9-mips': { archive: 'a.zip', cmd: 'a' } } }, { stars: 5, icon: 7 }),
      entry(npx),
    );
    expect(entries).toMatchObject([{ id: 'demo', distributions: [{ target: 'plan9-mips' }, { kind: 'npx' }] }]);
    expect(problems.map(({ index }) => index)).toEqual([0, 1, 2, 4]);
  });

  test('no value in any field makes parsing fail, or puts a control character in a problem', () => {
    const value = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constant('\u001b[2J'));
    const fields = fc.dictionary(fc.constantFrom('archive', 'cmd', 'args', 'env', 'sha256', 'package'), value);
    fc.assert(
      fc.property(value, fields, (junk, odd) => {
        const mixed = entry({ binary: { [LINUX]: odd, '\u001b': junk }, npx: odd, uvx: junk }, { authors: junk });
        const { entries, problems } = parse(junk, mixed);
        expect(entries.map(({ id }) => id)).toEqual(['demo']);
        expect(problems.map(({ message }) => message).join()).not.toMatch(/\p{Cc}/u);
      }),
      { seed: 1, numRuns: 100 },
    );
  });

  test('a BOM and CRLF change nothing', () => {
    const saved = `\ufeff${JSON.stringify(JSON.parse(catalog(entry(npx))), null, 2).replaceAll('\n', '\r\n')}\r\n`;
    for (const content of [saved, Buffer.from(saved)]) {
      expect(parseAcpRegistrySnapshot({ content }).entries).toEqual(parse(entry(npx)).entries);
    }
  });

  test.each([
    ['<html>', 'registry_catalog_invalid', 'not JSON'],
    ['[]', 'registry_catalog_invalid', '"agents"'],
    ['{"version":"2.0.0","agents":[]}', 'registry_catalog_invalid', 'reads format 1'],
    [catalog(...Array(4097).fill(0)), 'registry_limit_exceeded', '4096'],
    [' '.repeat(8 * 2 ** 20 + 1), 'registry_limit_exceeded', '8 MiB'],
  ])('unusable content is refused (%#)', (content, code, message) => {
    expect(() => parseAcpRegistrySnapshot({ content })).toThrow(thrown(code, message));
  });
});

test('a search needs every word, puts names first, and can ask for a platform', () => {
  const snapshot = parse(
    entry(npx, { id: 'wrapper', description: 'Runs Goose', authors: ['Pond Labs'] }),
    entry(onLinux({}), { id: 'goose' }),
  );
  const ids = (search?) => searchAcpRegistry(snapshot, search).map(({ id }) => id);
  expect(ids()).toEqual(['wrapper', 'goose']);
  expect(ids({ query: 'GOOSE' })).toEqual(['goose', 'wrapper']);
  expect(ids({ query: ' pond  goose ' })).toEqual(['wrapper']);
  expect(ids({ target: 'darwin-aarch64' })).toEqual(['wrapper']);
});

describe('a plan', () => {
  const plan = (snapshot, options = {}) => createAcpInstallPlan(snapshot, { id: 'demo', target: LINUX, ...options });

  test('takes the binary for its platform, or else a package', () => {
    const snapshot = parse(entry({ ...onLinux({}), ...npx }));
    expect(plan(snapshot).distribution.kind).toBe('binary');
    expect(plan(snapshot, { target: 'darwin-aarch64' }).distribution.kind).toBe('npx');
    expect(plan(snapshot, { distributions: ['npx', 'binary'] }).distribution.kind).toBe('npx');
    expect(() => plan(snapshot, { distributions: ['uvx'] })).toThrow(
      thrown('registry_distribution_unavailable', 'linux-x86_64, npx'),
    );
  });

  test('takes the highest version unless one is named, and says what there is', () => {
    const snapshot = parse(...['1.9.0', '1.10.0-rc.1', '1.10.0'].map((version) => entry(npx, { version })));
    expect(plan(snapshot).version).toBe('1.10.0');
    expect(plan(snapshot, { version: '1.9.0' }).version).toBe('1.9.0');
    expect(() => plan(snapshot, { version: '2' })).toThrow(
      thrown('registry_agent_not_found', '1.10.0, 1.10.0-rc.1, 1.9.0'),
    );
    expect(() => plan(snapshot, { id: 'dem' })).toThrow(thrown('registry_agent_not_found', 'Similar: demo'));
  });

  test('has a digest that follows what is installed, and nothing else', () => {
    const digest = (fields, ...others) => plan(parse(...others, entry(onLinux(fields)))).digest;
    const first = digest({ env: { A: '1', B: '2' } });
    expect(digest({ env: { B: '2', A: '1' } }, entry(npx, { id: 'other' }))).toBe(first);
    expect(digest({ env: { A: '1', B: '3' } })).not.toBe(first);
  });
});
