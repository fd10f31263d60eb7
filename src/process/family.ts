import { ignore } from '../support/cleanup.js';
import { CodedError, codeOf } from '../support/errors.js';
import { type Mark, MarkedProcesses } from './marked-processes.js';
import type { ProcessInfo, ProcessTable } from './process-table.js';
import { processReader } from './scanner.js';

/** A family as JSON, for the guardian. */
export interface FamilyRecord {
  readonly descendants: 'end' | 'leave';
  /** PID and start time. */
  readonly members: readonly (readonly [number, string])[];
  /** Group ID and the start time of the process with that PID, empty if it was never seen. */
  readonly groups: readonly (readonly [number, string])[];
  readonly mark?: Mark;
}

/**
 * The live processes and process groups that are known to come from one leader.
 * The leader starts a new session, and a group cannot span sessions, so a member's group holds no
 * unrelated process.
 */
export class Family {
  onChange: () => void = ignore;
  /** Absent if the family has no mark, or this system does not show environments. */
  readonly marked: MarkedProcesses | undefined;
  readonly #descendants: 'end' | 'leave';
  #members: Map<number, string>;
  #groups: Map<number, string>;
  /** Groups that the last scan found empty although the kernel still knew them. */
  #doubted = new Set<number>();

  constructor(record: FamilyRecord) {
    this.#descendants = record.descendants;
    this.#members = new Map(record.members);
    this.#groups = new Map(record.groups);
    this.marked = record.mark && new MarkedProcesses(record.mark);
  }

  /** The family of a child of this process that has not been reaped yet. */
  static ledBy(pid: number, descendants: 'end' | 'leave', markName?: string): Family {
    const leader = processReader().read(pid);
    if (leader?.parent !== process.pid) {
      throw new CodedError(
        'process_table_unavailable',
        `The system does not list the new process ${pid}, so it could not be cleaned up later. ` +
          'On Linux, mount /proc for this PID namespace.',
      );
    }
    const identity = [pid, leader.started] as const;
    const mark = markName && processReader().variableNames ? { name: markName, since: leader.started } : undefined;
    return new Family({ descendants, members: [identity], groups: [identity], mark });
  }

  get gone(): boolean {
    return this.#groups.size === 0 && (this.marked?.gone ?? true);
  }

  get pids(): number[] {
    return [...this.#members.keys()];
  }

  /** The process groups that hold the family's members. */
  get groupIds(): number[] {
    return [...this.#groups.keys()];
  }

  toJSON(): FamilyRecord {
    return {
      descendants: this.#descendants,
      members: [...this.#members],
      groups: [...this.#groups],
      mark: this.marked?.mark,
    };
  }

  /** A cheap check that no process has joined or left. It reads no start times, so never signal on its word alone. */
  looksUnchanged(table: ProcessTable): boolean {
    if (this.#doubted.size > 0) return false;
    const holdsOnlyMembers = (id: number) => table.listedUnder(id).every((pid) => this.#members.has(pid));
    return this.pids.every((pid) => table.lists(pid) && holdsOnlyMembers(pid)) && this.groupIds.every(holdsOnlyMembers);
  }

  /** Adds new descendants and group members, and forgets the processes and groups that have ended. */
  update(table: ProcessTable): void {
    const stillOurs = ([id, started]: readonly [number, string]) => (table.get(id)?.started ?? started) === started;
    const knownGroups = [...this.#groups].filter(stillOurs);
    // A member may have started a group of its own since the last scan, and even have exited from it.
    const knownMembers = this.#descendants === 'end' ? [...this.#members].filter(stillOurs) : [];
    const found = this.#findRelatives(table, [...knownGroups, ...knownMembers]);

    const members = new Map(found.map(({ pid, started }) => [pid, started]));
    const groups = new Map(found.map(({ group }) => [group, table.get(group)?.started ?? '']));
    // A listing is not atomic: a member can fork and exit during it. A group of zombies also looks empty,
    // so a group that the kernel still knows is kept for one more scan.
    const doubted = knownGroups.filter(([id]) => !groups.has(id) && !this.#doubted.has(id) && signalGroup(id, 0));
    for (const [id, started] of doubted) groups.set(id, started);

    const changed = !sameEntries(members, this.#members) || !sameEntries(groups, this.#groups);
    this.#members = members;
    this.#groups = groups;
    this.#doubted = new Set(doubted.map(([id]) => id));
    if (changed) this.onChange();
  }

  /** Looks for the family's mark, after an `update` with the same table. This costs more, so only an ending does it. */
  updateMarked(table: ProcessTable): void {
    if (!this.marked) return;
    this.marked.update(table, this.#members);
    if (this.gone) this.onChange();
  }

  #findRelatives(table: ProcessTable, known: readonly (readonly [number, string])[]): ProcessInfo[] {
    const follow = this.#descendants === 'end';
    const found = new Map<number, ProcessInfo>();
    // Iterating a set also visits what is added on the way.
    const ids = new Set(known.map(([id]) => id));
    for (const id of ids) {
      const relatives = follow ? [table.get(id), ...table.childrenOf(id), ...table.membersOf(id)] : table.membersOf(id);
      for (const relative of relatives) {
        if (!relative || relative.zombie) continue;
        found.set(relative.pid, relative);
        if (follow) ids.add(relative.pid).add(relative.group);
      }
    }
    return [...found.values()];
  }
}

/** Returns whether the group exists. A group that we have no permission to signal counts as existing. */
export function signalGroup(id: number, signal: NodeJS.Signals | 0): boolean {
  // To the kernel, 0 means our own group and -1 means every process.
  if (id <= 1) return false;
  try {
    return process.kill(-id, signal);
  } catch (error) {
    return codeOf(error) !== 'ESRCH';
  }
}

function sameEntries(left: ReadonlyMap<number, string>, right: ReadonlyMap<number, string>): boolean {
  return left.size === right.size && [...left].every(([id, started]) => right.get(id) === started);
}
