import { expect, test } from 'vitest';
import { recipes, startLab } from './lab/index.js';
import { DONE, open, play } from './scenarios/harness.js';
import { testAgent } from './scenarios/index.js';

testAgent('cline');

test('it starts no shared daemon, cannot be told to approve for itself, and a failed edit is no edit', async () => {
  await using lab = await startLab('cline');
  await using session = await open(lab, { permissions: 'edits' });

  expect(await play(lab, session, [{ write: 'a.txt', content: 'Hello\n' }, DONE])).toMatchObject({
    reportedEdits: ['a.txt'],
  });
  const change = recipes.cline.replace(`${lab.cwd}/a.txt`, 'kettle', 'oven');
  expect(await play(lab, session, [{ call: change.name, input: change.input }, DONE])).toMatchObject({
    denials: [],
    reportedEdits: [],
  });
  expect(lab.processes()).toEqual([expect.stringMatching(/cline --acp$/)]);
  await expect(session.configure({ config: { auto_approve: true } })).rejects.toMatchObject({
    code: 'asking_mode_conflict',
  });
});
