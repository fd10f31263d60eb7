// A test cannot make the kernel reuse an ID, so these give a family its process tables directly.
import { expect, onTestFinished, test, vi } from 'vitest';
import { Family } from '../../src/process/family.js';
import { ProcReader } from '../../src/process/proc-reader.js';
import { ProcessTable } from '../../src/process/process-table.js';

function tableOf(...processes) {
  const listed = new Map(processes.map((info) => [info.pid, { parent: 1, zombie: false, ...info }]));
  return new ProcessTable(listed, (pid) => listed.get(pid));
}

const leader = { pid: 100, group: 100, started: 'first' };
const command = { pid: 200, parent: 100, group: 200, started: 'second' };

function familyWithCommand() {
  // The IDs are made up, so nothing may reach the kernel.
  const kill = vi.spyOn(process, 'kill').mockImplementation(() => {
    throw Object.assign(new Error('no such process'), { code: 'ESRCH' });
  });
  onTestFinished(() => kill.mockRestore());
  const family = new Family({ descendants: 'end', members: [[100, 'first']], groups: [[100, 'first']] });
  family.update(tableOf(leader, command));
  expect(family.groupIds).toEqual([100, 200]);
  return family;
}

test('a group that was seen gone is forgotten, so a later group with its ID is left alone', () => {
  const family = familyWithCommand();
  family.update(tableOf(leader));
  family.update(tableOf(leader, { pid: 201, group: 200, started: 'later' }));
  expect([family.pids, family.groupIds]).toEqual([[100], [100]]);
});

test('a PID that went to a stranger between two scans is dropped, with its group and its children', () => {
  const family = familyWithCommand();
  const stranger = { pid: 200, group: 200, started: 'later' };
  family.update(tableOf(leader, stranger, { pid: 201, parent: 200, group: 200, started: 'later' }));
  expect([family.pids, family.groupIds]).toEqual([[100], [100]]);
});

test.runIf(process.platform === 'linux')('a scan does not open a process that the scan before it listed', async () => {
  // A listing is trusted for a few seconds only, which a busy machine could use up.
  const clock = vi.spyOn(Date, 'now').mockReturnValue(0);
  onTestFinished(() => clock.mockRestore());
  const reader = new ProcReader();
  const read = vi.spyOn(reader, 'read');
  await reader.list();
  expect((await reader.list()).lists(process.pid)).toBe(true);
  expect(read.mock.calls.filter(([pid]) => pid === process.pid)).toHaveLength(1);
});
