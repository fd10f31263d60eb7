import { messageOf } from '../../support/errors.js';
import { parseOptions } from '../../support/options.js';
import { DelegationError } from '../errors.js';
import { objectWith } from '../options.js';
import { assertOwned, type DelegationStore, storeBusy } from './store.js';

/** What `node:sqlite`, `better-sqlite3` and `libsql` have in common. */
export interface SqliteDatabase {
  exec(sql: string): unknown;
  prepare(sql: string): { run(...values: unknown[]): unknown; all(...values: unknown[]): unknown[] };
}

const SCHEMA_VERSION = 1;

const CREATE_SCHEMA = `
  CREATE TABLE delegation_tasks (position INTEGER PRIMARY KEY, task_id TEXT NOT NULL UNIQUE, record TEXT NOT NULL);
  INSERT INTO delegation_schema VALUES (${SCHEMA_VERSION});`;
const SAVE = `
  INSERT INTO delegation_tasks (task_id, record) VALUES (?, ?)
  ON CONFLICT (task_id) DO UPDATE SET record = excluded.record`;
const ANY_READ = 'SELECT count(*) FROM sqlite_master';
/** SQLite releases the exclusive lock only at the first read after this pragma. */
const UNLOCK = `PRAGMA locking_mode = NORMAL; ${ANY_READ}`;

/** SQLite's lock keeps out other connections, but not a second store on the same connection. This set does. */
const ownedHandles = new WeakSet<SqliteDatabase>();

/**
 * Keeps tasks in a SQLite database, which stays yours to close. Give it a file of its own: the owner holds SQLite's
 * exclusive lock, which the system frees however the process ends.
 */
export function createSqliteDelegationStore(database: SqliteDatabase): DelegationStore {
  parseOptions(objectWith<SqliteDatabase>('prepare'), database, 'SQLite database');
  let owned = false;
  return {
    acquire() {
      if (ownedHandles.has(database)) throw storeBusy();
      const records = lockAndRead(database);
      ownedHandles.add(database);
      owned = true;
      return records;
    },
    save(taskId, record) {
      assertOwned(owned);
      database.prepare(SAVE).run(taskId, record);
    },
    delete(taskId) {
      assertOwned(owned);
      database.prepare('DELETE FROM delegation_tasks WHERE task_id = ?').run(taskId);
      // In WAL mode, the log still holds the task's prompt.
      database.exec('PRAGMA wal_checkpoint(TRUNCATE)');
    },
    release() {
      if (!owned) return;
      database.exec(UNLOCK);
      ownedHandles.delete(database);
      owned = false;
    },
  };
}

function lockAndRead(database: SqliteDatabase): string[] {
  try {
    // If a power cut undid a commit, a prompt could be sent twice. On macOS, only `fullfsync` prevents that.
    database.exec('PRAGMA synchronous = FULL; PRAGMA fullfsync = ON');
    // A forgotten task must stay neither in a free page nor in the journal, which an exclusive lock keeps.
    database.exec('PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 0');
    // In WAL mode, a connection can give the lock up again only if it has read before taking it.
    database.exec(ANY_READ);
  } catch (cause) {
    throw explain(cause);
  }
  try {
    database.exec('PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE');
    prepareSchema(database);
    const rows = database.prepare('SELECT record FROM delegation_tasks ORDER BY position').all();
    database.exec('COMMIT');
    return (rows as { record: string }[]).map(({ record }) => record);
  } catch (cause) {
    backOut(database);
    throw explain(cause);
  }
}

/** Rolls back and unlocks. Even a failed `BEGIN` keeps the locks that it got, which would block other processes. */
function backOut(database: SqliteDatabase): void {
  for (const sql of ['ROLLBACK', UNLOCK]) {
    try {
      database.exec(sql);
    } catch {
      // There was no transaction, or no lock.
    }
  }
}

function explain(cause: unknown): DelegationError {
  if (cause instanceof DelegationError) return cause;
  if (messageOf(cause).includes('database is locked')) return storeBusy(cause);
  return new DelegationError('store_invalid', `The database cannot be used: ${messageOf(cause)}`, { cause });
}

function prepareSchema(database: SqliteDatabase): void {
  database.exec('CREATE TABLE IF NOT EXISTS delegation_schema (version INTEGER NOT NULL)');
  const [schema] = database.prepare('SELECT version FROM delegation_schema').all() as { version: number | bigint }[];
  if (!schema) database.exec(CREATE_SCHEMA);
  else if (Number(schema.version) !== SCHEMA_VERSION) {
    const message = `The database has schema version ${schema.version}, and this release reads ${SCHEMA_VERSION}. Upgrade acp-host.`;
    throw new DelegationError('store_invalid', message);
  }
}
