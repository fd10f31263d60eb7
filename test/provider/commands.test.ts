import { expect, test } from 'vitest';
import { openingInput, openScripted, runTurn, startScripted } from './host.js';
import { updateMessage } from './puppet.js';

const environmentId = 'environment:1';
const review = { name: 'review', description: 'Reviews a branch', input: { hint: 'branch' } };
const compact = { name: 'compact', description: '' };

const listing = (availableCommands) => ({ sessionUpdate: 'available_commands_update', availableCommands });
const turnsListing = (...lists) => ({ turns: lists.map((commands) => [{ update: listing(commands) }]) });
const read = async (session) => (await session.environment.readEnvironment({ environmentId })).commands;
const watch = (session, signal?) =>
  session.environment.watchEnvironment({ environmentId, signal })[Symbol.asyncIterator]();

test('commands that were never listed differ from an empty list', async () => {
  const { session } = await openScripted(turnsListing([]));

  expect(await read(session)).toEqual({ kind: 'not_initialized', reasons: ['missing_metadata'] });
  await runTurn(session);
  expect(await read(session)).toMatchObject({ kind: 'available', completeness: 'complete', catalog: { commands: [] } });
});

test.each([
  ['before', (update, result) => [update, result]],
  ['in one write after', (update, result) => [result, update]],
])('commands that come %s the result of session/new are kept', async (_when, arrange) => {
  const open = ({ id, sessionId, raw }) =>
    raw(arrange(updateMessage(sessionId, listing([review])), { id, result: { sessionId } }));
  const { session } = await openScripted({ handlers: { 'session/new': open } });

  expect((await read(session)).catalog.commands).toEqual([
    {
      commandId: expect.any(String),
      revision: 1,
      name: 'review',
      summary: 'Reviews a branch',
      inputHint: 'branch',
      source: { scope: 'unknown', origin: 'unknown' },
      availability: { kind: 'known', value: true },
    },
  ]);
});

test('commands that come among replayed history are kept', async () => {
  const { instance } = await startScripted({
    initialize: { agentCapabilities: { loadSession: true } },
    handlers: { 'session/load': [{ say: 'Old.' }, { update: listing([review]) }] },
  });
  const session = await instance.adapter.resumption.resumeSession(
    openingInput(instance, { binding: { conversationId: 'old' } }),
  );

  expect((await read(session)).catalog.commands).toMatchObject([{ name: 'review' }]);
});

test("another session's commands are not this one's", async () => {
  const { session } = await openScripted({
    handlers: { 'session/new': [{ raw: [updateMessage('other', listing([review]))] }] },
  });
  expect((await read(session)).kind).toBe('not_initialized');
});

test('an agent that says too much before it names the session is refused', async () => {
  const script = { handlers: { 'session/new': [{ flood: { chunks: 2000 } }] } };
  await expect(openScripted(script, { limits: { maxQueuedBytes: 2 ** 17 } })).rejects.toMatchObject({
    code: 'acp_session_queue_full',
  });
});

test('each list replaces the last, and revisions advance only on a change', async () => {
  const { session } = await openScripted(
    turnsListing([review, compact], [review, compact], [{ ...review, description: 'New' }]),
  );
  const catalogs = [];
  for (let turns = 0; turns < 3; turns++) {
    await runTurn(session);
    catalogs.push((await read(session)).catalog);
  }

  expect(catalogs[1]).toEqual(catalogs[0]);
  expect(catalogs[2]).toMatchObject({
    revision: 2,
    commands: [{ commandId: catalogs[0].commands[0].commandId, revision: 2 }],
  });
});

test('a list past the limit says that it is partial', async () => {
  const { session } = await openScripted(
    turnsListing(Array.from({ length: 4097 }, (_, index) => ({ ...compact, name: `c${index}` }))),
  );
  await runTurn(session);
  const { completeness, reasons, catalog } = await read(session);

  expect([completeness, reasons, catalog.commands.length]).toEqual(['partial', ['limit_exceeded'], 4096]);
});

test('a watcher hears of changes since it began, once for those that piled up, and of no repeat', async () => {
  const { session } = await openScripted(turnsListing([review], [compact], [compact]));
  const changes = watch(session);
  await runTurn(session);
  await runTurn(session);

  expect((await changes.next()).value).toEqual({ environmentId, domains: ['commands'] });
  const next = changes.next();
  await runTurn(session);
  await session.close();
  expect((await next).done).toBe(true);
  await expect(read(session)).rejects.toMatchObject({ code: 'session_closed' });
});

test('aborting one waiting watcher leaves another to be woken', async () => {
  const { session } = await openScripted(turnsListing([review]));
  const abort = new AbortController();
  const [stopped, woken] = [watch(session, abort.signal).next(), watch(session).next()];
  abort.abort();

  expect((await stopped).done).toBe(true);
  await runTurn(session);
  expect((await woken).done).toBe(false);
});
