import { expect } from 'vitest';
import { type AgentName, type Lab, type Step, writeFiles } from '../lab/index.js';
import { DONE, scenario } from './harness.js';
import type { Shared } from './shared-session.js';

/** Git has never seen these, so only the session's own record can bring them back. */
const BEFORE = { 'draft.txt': 'Never committed\n', 'list.txt': 'One\n' };
const COMMAND = 'rm draft.txt; echo Two >> list.txt; echo Stray > stray.txt';

export const UNDONE = {
  afterTurn: [undefined, 'One\nTwo\n', 'Stray\n'],
  afterUndo: [...Object.values(BEFORE), undefined],
};

export function undoScenario(agent: AgentName, shared: Shared) {
  scenario(agent, 'Undo of a command', async () => {
    writeFilesToUndo(shared.lab);
    const playTracked = (steps: Step[]) => shared.play(steps, { trackChanges: true });
    expect(await undoCommand(shared.lab, playTracked, () => shared.session.workspace.undo())).toEqual(UNDONE);
  });
}

/** Has a command delete, change and create a file, undoes the turn, and returns what the three held after each. */
export async function undoCommand(
  lab: Lab,
  playTracked: (steps: Step[]) => Promise<unknown>,
  undo: () => Promise<unknown>,
) {
  const read = () => [...Object.keys(BEFORE), 'stray.txt'].map((name) => lab.files()[name]);
  await playTracked([{ run: COMMAND }, DONE]);
  const afterTurn = read();
  await undo();
  return { afterTurn, afterUndo: read() };
}

export const writeFilesToUndo = (lab: Lab) => writeFiles(lab.cwd, BEFORE);
