import { expect, test } from 'vitest';
import { openScripted, providerKey, startScripted, startTurn } from './host.js';

const UNSUPPORTED = { kind: 'unsupported' };
const facility = () => {};
const promising = (agentCapabilities) => ({ initialize: { agentCapabilities } });

async function advertisedToAgent(options) {
  const { agent } = await startScripted({}, options);
  return (await agent.waitFor('initialize')).params.clientCapabilities;
}

test('a plain agent and a plain host get text turns, approvals and forms, and nothing else', async () => {
  const { instance } = await startScripted({ initialize: { agentInfo: null } });

  expect(instance.capabilities).toEqual({
    protocolVersion: 10,
    providerKey,
    sessions: { create: true, resume: false, branch: UNSUPPORTED },
    turns: { interactionModes: ['default'], interrupt: true, steer: UNSUPPORTED },
    requests: {
      approval: { kind: 'supported', modes: [{ persistence: 'once', scopeKinds: ['exact_action'] }] },
      elicitation: {
        kind: 'supported',
        fieldKinds: ['single_select', 'multi_select', 'boolean'],
        maxFields: 16,
        sensitiveFields: false,
      },
    },
    input: { text: true, maxTurnBytes: 2 ** 20, images: UNSUPPORTED, contentReferences: UNSUPPORTED },
    output: { streaming: true, plans: true, fileChanges: 'structured', artifactKinds: [] },
    configuration: { kind: 'managed' },
    environment: { instance: UNSUPPORTED, session: { kind: 'read_and_watch', domains: ['commands'] } },
    authentication: UNSUPPORTED,
    versionReporting: false,
    context: { usage: UNSUPPORTED, compaction: UNSUPPORTED },
    operations: UNSUPPORTED,
    managedContent: UNSUPPORTED,
    integrations: UNSUPPORTED,
    collaboration: UNSUPPORTED,
    generatedResources: UNSUPPORTED,
  });
  expect(instance.adapter).toMatchObject({
    resumption: UNSUPPORTED,
    authentication: UNSUPPORTED,
    hostBinding: UNSUPPORTED,
    branching: UNSUPPORTED,
  });
  expect(Object.isFrozen(instance.capabilities.sessions)).toBe(true);
});

const authMethods = [{ id: 'web', name: 'Web' }];
const overSse = { sessionMcpBinding: { transport: 'sse', create: facility } };
const resumes = { capabilities: { sessions: { resume: true } }, adapter: { resumption: { kind: 'supported' } } };

test.each([
  ['load', promising({ loadSession: true }), {}, resumes],
  ['resume', promising({ sessionCapabilities: { resume: {} } }), {}, resumes],
  ['a version', {}, {}, { capabilities: { versionReporting: true } }],
  [
    'images',
    promising({ promptCapabilities: { image: true } }),
    { limits: { maxImageBytes: 1000 } },
    {
      capabilities: {
        input: { images: { sourceKinds: ['base64'], maxImages: 16, maxBytesPerImage: 1000, maxTotalBytes: 750_000 } },
      },
    },
  ],
  [
    'selectable settings',
    {},
    { configuration: 'selectable' },
    { capabilities: { configuration: { kind: 'selectable', maxFields: 100 } } },
  ],
  ['forms that go to the host', {}, { forms: 'host' }, { capabilities: { requests: { elicitation: UNSUPPORTED } } }],
  ['methods that nobody chose', { initialize: { authMethods } }, {}, { capabilities: { authentication: UNSUPPORTED } }],
  [
    'a chosen method',
    { initialize: { authMethods } },
    { authentication: { device_code: { methodId: 'web' }, browser: undefined } },
    {
      capabilities: { authentication: { flows: ['device_code'] } },
      adapter: { authentication: { kind: 'supported' } },
    },
  ],
  [
    'an MCP transport with no factory',
    promising({ mcpCapabilities: { sse: true } }),
    {},
    { adapter: { hostBinding: UNSUPPORTED } },
  ],
  [
    'a factory for another transport',
    promising({ mcpCapabilities: { http: true } }),
    overSse,
    { adapter: { hostBinding: UNSUPPORTED } },
  ],
  [
    "a factory for the agent's transport",
    promising({ mcpCapabilities: { sse: true } }),
    overSse,
    { adapter: { hostBinding: { kind: 'supported', toolTransport: 'mcp', instructionPlacements: ['tool_context'] } } },
  ],
])('capabilities follow from %s', async (_what, script, options, expected) => {
  expect((await startScripted(script, options)).instance).toMatchObject(expected);
});

test.each([
  ['nothing', {}, {}],
  ['reading', { host: { readTextFile: facility } }, { fs: { readTextFile: true, writeTextFile: false } }],
  ['writing', { host: { writeTextFile: facility } }, { fs: { readTextFile: false, writeTextFile: true } }],
  ['terminals', { host: { createTerminal: facility } }, { terminal: true }],
  ['URLs', { host: { url: facility } }, { elicitation: { form: {}, url: {} } }],
  ['a sign-in terminal', { host: { authenticateInTerminal: facility } }, { auth: { terminal: true } }],
  ['settings', { configuration: 'selectable' }, { session: { configOptions: { boolean: {} } } }],
])('a host that offers %s advertises that alone', async (_what, options, added) => {
  expect(await advertisedToAgent(options)).toEqual({
    fs: { readTextFile: false, writeTextFile: false },
    terminal: false,
    auth: { terminal: false },
    elicitation: { form: {} },
    ...added,
  });
});

test('a misspelled facility is refused, not left unadvertised', async () => {
  await expect(advertisedToAgent({ host: { readFile: facility } })).rejects.toMatchObject({
    code: 'invalid_options',
    message: expect.stringContaining('host.readFile'),
  });
});

test.each([
  ['plan mode', { interactionMode: 'plan' }],
  ['a content reference', { parts: [{ type: 'content_reference', contentId: '1' }] }],
])('%s is refused, even if the agent has something of that name', async (_what, input) => {
  const modes = { currentModeId: 'plan', availableModes: [{ id: 'plan', name: 'Plan' }] };
  const { session } = await openScripted({ modes, ...promising({ promptCapabilities: { embeddedContext: true } }) });
  expect(() => startTurn(session, input)).toThrow(expect.objectContaining({ code: 'input_capability_mismatch' }));
});
