import { expect, test } from 'vitest';
import { openingInput, openScripted, runTurn, startScripted, startTurn } from './host.js';
import { methodsOf, openPuppet, warningsOf } from './puppet.js';

const SELECTABLE = { configuration: 'selectable' };
const SET = 'session/set_config_option';
const fast = { id: 'fast', name: 'Fast', description: ' ', type: 'boolean', currentValue: false };
const model = {
  id: 'model',
  name: 'Model',
  category: 'model',
  type: 'select',
  currentValue: 'small',
  options: [
    { group: 'local', name: 'Local', options: [{ value: 'small', name: 'Small', description: '' }] },
    { group: 'cloud', name: 'Cloud', options: [{ value: 'large', name: 'Large', description: 'Slower' }] },
  ],
};
const modes = {
  currentModeId: 'auto',
  availableModes: [
    { id: 'auto', name: 'Auto' },
    { id: 'plan', name: 'Plan' },
  ],
};
const configOptions = [model, fast];

const list = (session) => session.configuration.listConfiguration();
const apply = (session, selection, more = {}) =>
  session.configuration.applyConfigurationSelection({ selection, ...more });
const setOptions = (turn, options) => turn.update({ sessionUpdate: 'config_option_update', configOptions: options });

async function choose(session, name, wanted) {
  const { revision, fields } = await list(session);
  const { key, fieldKind, options, revision: expectedFieldRevision } = fields.find((field) => field.name === name);
  const value = options ? { optionId: options.find((option) => option.name === wanted).optionId } : { value: wanted };
  return { key, expectedCatalogRevision: revision, expectedFieldRevision, value: { fieldKind, ...value } };
}

const openingWith = (instance, ...chosen) => {
  const { configuration, ...input } = openingInput(instance);
  const selections = chosen.map(({ key, value, expectedFieldRevision }) => ({
    key,
    value,
    fieldRevision: expectedFieldRevision,
  }));
  return { ...input, configuration: { ...configuration, selections } };
};

test('settings are managed by default, and each mode refuses the opening input of the other', async () => {
  const managed = await openScripted({ configOptions });
  const selectable = await startScripted({ configOptions }, SELECTABLE);
  const mismatch = { code: 'configuration_mismatch' };

  expect(managed.session.configuration).toEqual({ kind: 'managed' });
  await expect(managed.instance.adapter.createSession(openingInput(selectable.instance))).rejects.toMatchObject(
    mismatch,
  );
  await expect(selectable.instance.adapter.createSession(openingInput(managed.instance))).rejects.toMatchObject(
    mismatch,
  );
});

test("the bootstrap input keeps the agent's defaults, which are listed behind opaque IDs", async () => {
  const { agent, session } = await openScripted({ configOptions, modes }, SELECTABLE);
  const { revision, fields } = await list(session);
  const opaque = expect.not.stringMatching(/model|fast|small|large/);
  const common = { key: opaque, revision: 1, scope: 'session', applicationTiming: 'immediate', mutable: true };
  const options = [
    { optionId: opaque, name: 'small', label: 'Local: Small' },
    { optionId: opaque, name: 'large', label: 'Cloud: Large', description: 'Slower' },
  ];
  const currentValue = fields[0].options[0].optionId;

  expect(revision).toBe(1);
  expect(fields).toStrictEqual([
    { ...common, name: 'model', label: 'Model', category: 'model', fieldKind: 'single_select', options, currentValue },
    { ...common, name: 'fast', label: 'Fast', fieldKind: 'boolean', currentValue: false },
  ]);
  expect(methodsOf(agent)).toEqual(['initialize', 'session/new']);
});

test('an unknown catalog differs from an empty one, and an empty one does not fall back to modes', async () => {
  const unknown = await openScripted({}, SELECTABLE);
  const empty = await openScripted({ configOptions: [], modes }, SELECTABLE);

  await expect(list(unknown.session)).rejects.toMatchObject({ code: 'acp_configuration_catalog_unknown' });
  expect(await list(empty.session)).toEqual({ revision: 1, fields: [] });
});

test.each([
  ['model', 'large', { configId: 'model', value: 'large' }, [2, 1]],
  ['fast', true, { configId: 'fast', type: 'boolean', value: true }, [1, 2]],
])('a change of %s is confirmed, and advances only its own revision', async (name, wanted, params, revisions) => {
  const { agent, session } = await openScripted({ configOptions }, SELECTABLE);

  expect(await apply(session, await choose(session, name, wanted))).toEqual({ status: 'completed' });
  expect((await agent.waitFor(SET)).params).toEqual({ sessionId: 'session-1', ...params });
  expect(await list(session)).toMatchObject({ revision: 2, fields: revisions.map((revision) => ({ revision })) });
});

test('modes stand in for config options, and follow a change that the agent makes', async () => {
  const turns = [[{ update: { sessionUpdate: 'current_mode_update', currentModeId: 'unlisted' } }]];
  const { agent, session } = await openScripted({ modes, turns }, SELECTABLE);
  const selection = await choose(session, 'mode', 'plan');
  await apply(session, selection);

  expect((await agent.waitFor('session/set_mode')).params.modeId).toBe('plan');
  expect((await list(session)).fields).toMatchObject([{ category: 'mode', currentValue: selection.value.optionId }]);
  await runTurn(session);
  expect(await list(session)).toMatchObject({ revision: 3, fields: [{ currentValue: null }] });
});

test('a repeated observation keeps the revision, and a changed one makes earlier choices stale', async () => {
  const turns = [(turn) => setOptions(turn, configOptions), (turn) => setOptions(turn, [model])];
  const { agent, session } = await openScripted({ configOptions, turns }, SELECTABLE);
  const selection = await choose(session, 'model', 'large');
  await runTurn(session);
  expect((await list(session)).revision).toBe(1);
  await runTurn(session);

  await expect(apply(session, selection)).rejects.toMatchObject({ code: 'acp_configuration_stale' });
  expect(methodsOf(agent)).not.toContain(SET);
});

test.each([
  ['an old field revision', { expectedFieldRevision: 2 }, 'acp_configuration_stale'],
  ['a native key', { key: 'model' }, 'acp_configuration_invalid_selection'],
  [
    'a native option',
    { value: { fieldKind: 'single_select', optionId: 'large' } },
    'acp_configuration_invalid_selection',
  ],
  ['a value of another kind', { value: { fieldKind: 'boolean', value: true } }, 'acp_configuration_invalid_selection'],
])('%s is refused, and the session goes on', async (_what, mistake, code) => {
  const { agent, session } = await openScripted({ configOptions }, SELECTABLE);
  const selection = await choose(session, 'model', 'large');

  await expect(apply(session, { ...selection, ...mistake })).rejects.toMatchObject({ code });
  expect(methodsOf(agent)).not.toContain(SET);
  expect(await apply(session, selection)).toEqual({ status: 'completed' });
});

test.each([
  ['refuses', [{ fail: { code: -32602 } }], 'acp_configuration_unconfirmed', {}],
  ['answers with the old value', [{ respond: { configOptions } }], 'acp_configuration_unconfirmed', {}],
  ['dies', [{ crash: {} }], 'acp_provider_peer_closed', {}],
  ['never answers', [{ hang: 'forever' }], 'acp_host_operation_timeout', { hostOperationTimeoutMs: 100 }],
])('if the agent %s, the session is unusable and the change is not sent again', async (_what, steps, code, limits) => {
  const { agent, session } = await openScripted(
    { configOptions, handlers: { [SET]: steps } },
    { ...SELECTABLE, limits },
  );

  await expect(apply(session, await choose(session, 'fast', true))).rejects.toMatchObject({
    code: 'operation_unconfirmed',
    providerExecution: 'started',
    cause: { code },
  });
  expect(() => startTurn(session)).toThrow(expect.objectContaining({ code: 'session_unusable' }));
  expect(methodsOf(agent).filter((method) => method === SET)).toHaveLength(1);
});

test('nothing starts while a change is open, and aborting the change makes the session unusable', async () => {
  const { agent, session } = await openScripted(
    { configOptions, handlers: { [SET]: [{ hang: 'forever' }] } },
    SELECTABLE,
  );
  const [selection, abort] = [await choose(session, 'fast', true), new AbortController()];
  const applying = apply(session, selection, { signal: abort.signal });
  await agent.waitFor(SET);

  expect(() => startTurn(session)).toThrow(expect.objectContaining({ code: 'concurrent_operation' }));
  await expect(apply(session, selection)).rejects.toMatchObject({ code: 'concurrent_operation' });
  abort.abort();
  await expect(applying).rejects.toMatchObject({ code: 'operation_unconfirmed' });
  await expect(list(session)).rejects.toMatchObject({ code: 'session_unusable' });
});

test('selections in the opening input are applied to an agent that resumes with its defaults', async () => {
  const initialize = { agentCapabilities: { sessionCapabilities: { resume: {} } } };
  const { instance, session } = await openScripted({ configOptions, initialize }, SELECTABLE);
  const [large, quick] = [await choose(session, 'model', 'large'), await choose(session, 'fast', true)];
  const input = { ...openingWith(instance, large, quick), binding: session.binding };
  const { fields } = await list(await instance.adapter.resumption.resumeSession(input));

  expect(fields.map(({ currentValue }) => currentValue)).toEqual([large.value.optionId, true]);
});

test('an opening fails, and releases its agent, if one selection undoes another', async () => {
  const onlyThisOne = ({ params }) => ({
    configOptions: configOptions.map((option) =>
      option.id === params.configId ? { ...option, currentValue: params.value } : option,
    ),
  });
  const { agent, instance, session } = await openScripted(
    { configOptions, handlers: { [SET]: onlyThisOne } },
    SELECTABLE,
  );
  const input = openingWith(instance, await choose(session, 'model', 'large'), await choose(session, 'fast', true));

  await expect(instance.adapter.createSession(input)).rejects.toMatchObject({ code: 'acp_configuration_unconfirmed' });
  expect(agent.openConnections).toBe(1);
});

test.each([
  ['share an ID', [model, model, fast], 1],
  ['have no label', [{ ...model, name: ' ' }, fast], 1],
  ['are past the hundredth', Array.from({ length: 101 }, (_, index) => ({ ...fast, id: `${index}` })), 100],
])('settings that %s are left out, with a warning', async (_what, options, offered) => {
  const { session, turn, endTurn } = await openPuppet(SELECTABLE);
  await setOptions(turn, options);

  expect(warningsOf(await endTurn())).toContain('settings_skipped');
  expect((await list(session)).fields).toHaveLength(offered);
});

test('a setting of an unknown type is ignored', async () => {
  const slider = { id: 'heat', name: 'Heat', type: 'slider', currentValue: 3 };
  const { session } = await openScripted({ configOptions: [slider, fast] }, SELECTABLE);
  expect((await list(session)).fields).toMatchObject([{ name: 'fast' }]);
});
