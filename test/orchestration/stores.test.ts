import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { createInMemoryDelegationStore, createSqliteDelegationStore } from 'acp-host/orchestration';
import { describe, expect, onTestFinished, test } from 'vitest';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { startDelegation, withCode } from './delegation.js';

// SQLITE_DRIVER names another driver to check: `node:sqlite`, or the path of a better-sqlite3.
const driverName = process.env.SQLITE_DRIVER ?? 'libsql';
const driver = createRequire(import.meta.url)(driverName);
const Database = driver.DatabaseSync ?? driver;

function connect(file) {
  const database = new Database(file);
  onTestFinished(() => void database.close());
  database.exec('PRAGMA busy_timeout = 0');
  return database;
}

const newFile = () => join(temporaryFolder(), 'tasks.db');

/** Each gives a function that opens the same store again. */
const kinds = {
  memory() {
    const store = createInMemoryDelegationStore();
    return () => store;
  },
  'SQLite, one handle'() {
    const database = connect(':memory:');
    return () => createSqliteDelegationStore(database);
  },
  'SQLite, a handle each'() {
    const file = newFile();
    return () => createSqliteDelegationStore(connect(file));
  },
  'SQLite in WAL mode'() {
    const database = connect(newFile());
    database.exec('PRAGMA journal_mode = WAL');
    return () => createSqliteDelegationStore(database);
  },
};

describe.each(Object.entries(kinds))('%s', (_name, prepare) => {
  test('keeps the last text of each task, in the order of first saving', () => {
    const open = prepare();
    const store = open();
    expect(store.acquire()).toEqual([]);
    for (const taskId of ['z', "'); DROP TABLE delegation_tasks; --", 'gone', 'a']) store.save(taskId, taskId);
    store.save('z', '😀');
    store.delete('gone');
    store.release();

    expect(() => store.save('late', '')).toThrow(withCode('store_not_owned'));
    expect(open().acquire()).toEqual(['😀', "'); DROP TABLE delegation_tasks; --", 'a']);
  });

  test('has one owner at a time', () => {
    const open = prepare();
    const [first, second] = [open(), open()];
    for (const [owner, other] of [
      [first, second],
      [second, first],
    ]) {
      owner.acquire();
      expect(() => other.acquire()).toThrow(withCode('store_busy'));
      owner.save('task', 'text');
      owner.release();
    }
  });

  test('hands results, receipts, the inbox and the queue to the next coordinator', async () => {
    const open = prepare();
    const before = await startDelegation({ store: open(), limits: { maxActive: 1 } });
    const input = { operationId: '1', target: 'a', prompt: 'Done\0', inbox: true };
    const receipt = before.parent.delegate(input);
    await before.resultOf(receipt.taskId);
    const [, queued] = [before.start('hang'), before.start('Queued')];
    await expect.poll(before.prompts, { timeout: 10_000 }).toContain('hang');
    await before.coordinator.dispose({ mode: 'detach' });

    const after = await startDelegation({ store: open() });
    await after.resultOf(queued);
    expect(after.statuses()).toEqual(['completed', 'canceled', 'completed']);
    expect(after.parent.delegate(input)).toEqual({ ...receipt, duplicate: true });
    expect(after.parent.inbox.list()).toMatchObject([{ result: { text: 'Done\0' } }]);
    expect(after.prompts()).toEqual(['Queued']);
  });

  test('refuses a damaged task, and keeps it', async () => {
    const store = prepare()();
    store.acquire();
    store.save('task', '{"version":2}');
    store.release();

    await expect(startDelegation({ store })).rejects.toEqual(withCode('store_invalid'));
    expect(store.acquire()).toEqual(['{"version":2}']);
  });
});

function sample(name = 'schema-1.sql') {
  const database = connect(':memory:');
  database.exec(readFileSync(new URL(`fixtures/${name}`, import.meta.url), 'utf8'));
  return database;
}

function recordsIn(database) {
  const rows = database.prepare('SELECT record FROM delegation_tasks ORDER BY position').all();
  return rows.map(({ record }) => JSON.parse(record));
}

test('stored tasks of version 2 keep their whole result, and one that was running names its copy', async () => {
  const database = sample('tasks-2.sql');
  const [finished, { workspaceId, conversation }] = recordsIn(database);
  const { coordinator } = await startDelegation({ store: createSqliteDelegationStore(database) });
  const [verified, unknown] = coordinator.tasks();

  expect(verified.result).toEqual(finished.run.result);
  expect(verified).toMatchObject({ createdAt: finished.run.createdAt, endedAt: finished.run.endedAt });
  expect(unknown).toMatchObject({ status: 'unknown', workspaceId, conversation, result: { workspaceId } });
});

describe('a stored database of schema version 1', () => {
  test('loses no field of a task that it saves again, as version 2', async () => {
    const database = sample();
    const [before] = recordsIn(database);
    const { parent } = await startDelegation({ store: createSqliteDelegationStore(database) });
    parent.inbox.acknowledge(parent.inbox.list()[0]);

    expect(recordsIn(database)[0]).toEqual({ ...before, version: 2, run: { ...before.run, inbox: false } });
  });

  test('keeps what finished, marks what had started, and runs what was queued', async () => {
    const { parent, coordinator, prompts } = await startDelegation({ store: createSqliteDelegationStore(sample()) });
    const tasks = await Promise.all(coordinator.tasks().map(({ taskId }) => parent.wait(taskId)));

    expect(tasks.map(({ result }) => result)).toMatchObject([
      { outcome: 'completed', text: 'Finished' },
      { outcome: 'unknown', error: withCode('recovery_required') },
      { outcome: 'completed', text: 'Queued' },
    ]);
    expect(prompts()).toEqual(['Queued']);
    expect(parent.inbox.list()).toMatchObject([{ prompt: 'Finished' }]);
    expect(parent.delegate({ operationId: 'hang', target: 'a', prompt: 'hang' }).duplicate).toBe(true);
  });

  test('tells of a recovered task only once the host has its coordinator', async () => {
    const seen = [];
    const { coordinator } = await startDelegation({
      store: createSqliteDelegationStore(sample()),
      onStatus: ({ status }) => seen.push([status, coordinator.tasks().length]),
    });

    await expect.poll(() => seen[0]).toEqual(['unknown', 3]);
  });

  test('fails a queued task whose target is no longer listed', async () => {
    const store = createSqliteDelegationStore(sample());
    const { coordinator, resultOf } = await startDelegation({ store, targets: [{ id: 'b' }] });
    expect((await resultOf(coordinator.tasks()[2].taskId)).error).toEqual(withCode('target_not_allowed'));
  });

  test('is refused once a later release has upgraded it', () => {
    const database = sample();
    database.exec('UPDATE delegation_schema SET version = 2');
    expect(() => createSqliteDelegationStore(database).acquire()).toThrow('schema version 2');
  });
});

test('a file that is no database is refused and left as it is', () => {
  const file = newFile();
  const notes = 'These are my notes.\n'.repeat(100);
  writeFileSync(file, notes);
  expect(() => createSqliteDelegationStore(connect(file)).acquire()).toThrow(withCode('store_invalid'));
  expect(readFileSync(file, 'utf8')).toBe(notes);
});

test('a store that was refused keeps no lock', () => {
  const file = newFile();
  const reader = connect(file);
  reader.exec('CREATE TABLE other (a); BEGIN; SELECT * FROM other');
  expect(() => createSqliteDelegationStore(connect(file)).acquire()).toThrow(withCode('store_busy'));
  reader.exec('COMMIT');
  expect(createSqliteDelegationStore(connect(file)).acquire()).toEqual([]);
});

test('a database that lacks a table is refused, and left unlocked', () => {
  const file = newFile();
  const database = connect(file);
  database.exec('CREATE TABLE delegation_schema (version); INSERT INTO delegation_schema VALUES (1)');
  expect(() => createSqliteDelegationStore(connect(file)).acquire()).toThrow(withCode('store_invalid'));
  database.exec('DROP TABLE delegation_schema');
});

test('commits reach the disk itself, whatever the handle was set to', () => {
  const database = connect(newFile());
  database.exec('PRAGMA synchronous = OFF');
  createSqliteDelegationStore(database).acquire();
  const settings = ['synchronous', 'fullfsync'].flatMap((name) => database.prepare(`PRAGMA ${name}`).all());
  expect(settings).toMatchObject([{ synchronous: 2 }, { fullfsync: 1 }]);
});

test.each(['DELETE', 'WAL'])('an owner keeps other processes out until it releases, in journal mode %s', (mode) => {
  const file = newFile();
  const write = `const driver = require(process.argv[1]);
    new (driver.DatabaseSync ?? driver)(process.argv[2]).exec('PRAGMA busy_timeout = 0; DELETE FROM delegation_tasks')`;
  const writeElsewhere = () => spawnSync(process.execPath, ['-e', write, driverName, file], { encoding: 'utf8' });
  const database = connect(file);
  database.exec(`PRAGMA journal_mode = ${mode}`);
  const store = createSqliteDelegationStore(database);
  store.acquire();
  store.release();

  store.acquire();
  expect(writeElsewhere().stderr).toContain('database is locked');
  store.release();
  expect(writeElsewhere().status).toBe(0);
});

test.each(['DELETE', 'WAL'])('a deleted task cannot be read in any file, with the journal mode %s', (mode) => {
  const folder = temporaryFolder();
  const database = connect(join(folder, 'tasks.db'));
  database.exec(`PRAGMA journal_mode = ${mode}`);
  const store = createSqliteDelegationStore(database);
  store.acquire();
  store.save('task', 'PRIVATE '.repeat(2000));
  store.delete('task');
  expect(readdirSync(folder).filter((name) => readFileSync(join(folder, name)).includes('PRIVATE'))).toEqual([]);
});
