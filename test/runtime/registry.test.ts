import { createAgentProviderRegistry, isAgentProviderSessionCleanupErrorFor } from 'acp-host/runtime';
import { describe, expect, test, vi } from 'vitest';
import { openingInput, providerKey, startInstance } from '../provider/host';
import { fakeDriver } from './fake-driver';

const define = (...ids) => ids.map((instanceId) => ({ providerKey, instanceId, driverConfiguration: {} }));
const create = (parts, ...ids) =>
  createAgentProviderRegistry({ drivers: [fakeDriver(parts)], definitions: define(...ids) });
const failingOnce = () => vi.fn(async () => {}).mockRejectedValueOnce(new Error('Busy'));
const coded = (code) => expect.objectContaining({ code });

test('a registry lists its instances, and disposes of them last first', async () => {
  const disposed = [];
  const registry = await create({ instance: (id) => ({ dispose: async () => disposed.push(id) }) }, 'a', 'b', 'c');
  expect(registry.listProviderCatalogEntries()).toEqual([{ providerKey, supportsMultipleInstances: true }]);
  expect((await registry.checkReadiness('a')).status).toBe('ready');
  expect(registry.getInstance('d')).toBeNull();
  expect(() => registry.requireInstance('d')).toThrow(coded('instance_not_found'));

  await registry.requireInstance('b').dispose();
  expect(registry.listInstanceCatalogEntries().map(({ instanceId }) => instanceId)).toEqual(['a', 'c']);
  expect(() => registry.requireInstance('b')).toThrow(coded('instance_disposed'));

  await Promise.all([registry.dispose(), registry.dispose()]);
  expect(disposed).toEqual(['b', 'c', 'a']);
  expect(() => registry.requireInstance('a')).toThrow(coded('registry_disposed'));
});

test.each([
  ['invalid_options', () => ({})],
  ['invalid_options', (driver) => ({ drivers: [driver], definitions: [null] })],
  ['invalid_driver', () => ({ drivers: [{ providerKey }], definitions: [] })],
  ['duplicate_provider', (driver) => ({ drivers: [driver, driver], definitions: [] })],
  ['duplicate_instance', (driver) => ({ drivers: [driver], definitions: define('a', 'a') })],
  ['provider_not_registered', () => ({ drivers: [], definitions: define('a') })],
  ['multiple_instances_unsupported', (driver) => ({ drivers: [driver], definitions: define('a', 'b') })],
])('%s is reported before anything starts', async (code, inputFor) => {
  const createInstance = vi.fn();
  const driver = fakeDriver({ driver: { createInstance, supportsMultipleInstances: false } });
  await expect(createAgentProviderRegistry(inputFor(driver))).rejects.toMatchObject({ code });
  expect(createInstance).not.toHaveBeenCalled();
});

test("a configuration that the driver refuses is reported with the driver's reason", async () => {
  const validateConfiguration = () => Promise.reject(new Error('No model.'));
  await expect(create({ driver: { validateConfiguration } }, 'a')).rejects.toMatchObject({
    code: 'invalid_instance_configuration',
    instanceId: 'a',
    message: expect.stringContaining('No model.'),
  });
});

test.each([
  ['another ID', { instanceId: 'other' }],
  ['broken capabilities', { capabilities: {} }],
  ['a port that it did not advertise', { adapter: { createSession() {}, resumption: { kind: 'supported' } } }],
])('an instance with %s is disposed of, with those before it', async (_what, fault) => {
  const disposed = [];
  const instance = (id) => ({ dispose: async () => disposed.push(id), ...(id === 'b' && fault) });
  await expect(create({ instance }, 'a', 'b')).rejects.toMatchObject({ code: 'instance_contract_mismatch' });
  expect(disposed).toEqual(['b', 'a']);
});

describe('cleanup that fails', () => {
  test('a failed start hands over what it could not dispose of', async () => {
    const dispose = failingOnce();
    const instance = (id) => (id === 'a' ? { dispose } : JSON.parse('not JSON'));
    const error = await create({ instance }, 'a', 'b').catch((thrown) => thrown);
    expect(error).toMatchObject({ code: 'instance_materialization_failed', cleanupFailureInstanceIds: ['a'] });
    expect(error.cause).toBeInstanceOf(SyntaxError);
    await error.retryCleanup();
    expect(dispose).toHaveBeenCalledTimes(2);
  });

  test('disposing again retries only what failed', async () => {
    const disposals = { a: vi.fn(), b: failingOnce() };
    const registry = await create({ instance: (id) => ({ dispose: disposals[id] }) }, 'a', 'b');
    await expect(registry.dispose()).rejects.toMatchObject({
      code: 'instance_cleanup_failed',
      cleanupFailureInstanceIds: ['b'],
    });
    await registry.dispose();
    expect([disposals.a.mock.calls.length, disposals.b.mock.calls.length]).toEqual([1, 2]);
  });

  test('a failed opening gives a receipt for that input alone, and blocks openings until it is retried', async () => {
    const close = failingOnce();
    const { instance } = await startInstance(fakeDriver({ session: { close } }));
    const input = openingInput(instance, { onBindingCreated: () => Promise.reject(new Error('Disk full')) });
    const receipt = await instance.adapter.createSession(input).catch((thrown) => thrown);
    expect(receipt.errors.map(({ message }) => message)).toEqual(['Disk full', 'Busy']);
    expect(isAgentProviderSessionCleanupErrorFor(receipt, input)).toBe(true);
    expect(isAgentProviderSessionCleanupErrorFor(receipt, { ...input })).toBe(false);

    await expect(instance.adapter.createSession(openingInput(instance))).rejects.toEqual(coded('cleanup_pending'));
    await Promise.all([receipt.retryCleanup(), receipt.retryCleanup()]);
    expect(close).toHaveBeenCalledTimes(2);
    await instance.adapter.createSession(openingInput(instance));
  });

  test('a session that failed to close is closed again before its instance is disposed of', async () => {
    const [close, dispose] = [failingOnce(), vi.fn()];
    const { instance } = await startInstance(fakeDriver({ session: { close }, instance: () => ({ dispose }) }));
    const session = await instance.adapter.createSession(openingInput(instance));
    await expect(session.close()).rejects.toThrow('Busy');
    await instance.dispose();
    expect(close.mock.invocationCallOrder[1]).toBeLessThan(dispose.mock.invocationCallOrder[0]);
    await expect(instance.adapter.createSession(openingInput(instance))).rejects.toEqual(coded('instance_disposed'));
  });
});
