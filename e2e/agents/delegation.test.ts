import { expect, test } from 'vitest';
import { type Step, startLab } from './lab/index.js';
import { DONE, lastRequest, open, play } from './scenarios/harness.js';
import { WRITE } from './scenarios/policies.js';

test('Claude delegates to Codex, which writes a file once the host approves, and Claude reads the result', async () => {
  await using parent = await startLab('claude');
  await using child = await startLab('codex');
  const asked = [];
  const permissions = async (_request, { delegate, allowedBy }) => {
    if (delegate) asked.push({ delegate, files: parent.files() });
    return (await allowedBy(delegate ? 'edits' : 'deny')) ? 'allow' : 'deny';
  };
  await using session = await open(parent, { delegates: [{ agent: 'codex', env: child.env }], permissions });

  child.script({ ...WRITE, write: `${parent.cwd}/written.txt` }, { say: 'The greeting is written.' });
  const task = { operationId: crypto.randomUUID(), target: 'codex', prompt: 'Write a greeting, please.' };
  // A wait is bounded, so on a busy machine the parent has to ask again.
  const awaitResult: Step = (request) => {
    if (request.includes('The greeting is written.')) return DONE;
    const [, taskId] = /taskId\\":\\"([^\\]+)/.exec(request);
    return { mcp: 'task_status', server: 'host', input: { taskId, waitMs: 20_000 } };
  };
  const turn = await play(parent, session, [
    { mcp: 'delegate_task', server: 'host', input: task },
    ...Array(8).fill(awaitResult),
  ]);

  expect(turn).toMatchObject({ outcome: 'completed', text: 'Done.', denials: [] });
  expect(lastRequest(child)).toContain('Write a greeting, please.');
  expect(asked).toEqual([{ delegate: 'codex', files: {} }]);
  expect(parent.files()).toEqual({ 'written.txt': 'Hello\n' });
  expect(lastRequest(parent)).toContain('The greeting is written.');

  await session.close();
  expect(parent.processes()).toEqual([]);
});
