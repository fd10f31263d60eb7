import { expect, test } from 'vitest';
import { type Step, startLab } from './lab/index.js';
import { DONE, lastRequest, open, play } from './scenarios/harness.js';
import { WRITE } from './scenarios/policies.js';

const callHost = (mcp: string, input: object): Step => ({ mcp, server: 'host', input });
const delegate = (prompt: string) =>
  callHost('delegate_task', { operationId: crypto.randomUUID(), target: 'grok', prompt });

test("Grok delegates to Grok, reads the child's result in a later turn, and cancels a second task", async () => {
  await using parent = await startLab('grok');
  await using child = await startLab('grok');
  const approvals = [];
  const statuses = [];
  const childEvents = [];
  await using session = await open(parent, {
    delegates: [{ agent: 'grok', env: child.env }],
    async permissions({ subject: { toolCall } }, { delegate, allowedBy }) {
      approvals.push({ delegate, action: delegate ? toolCall.toolKind : toolCall.toolName, files: parent.files() });
      return (await allowedBy(delegate ? 'edits' : 'deny')) ? 'allow' : 'deny';
    },
    onDelegateStatus: (status) => statuses.push(status),
    onDelegateEvent: (...event) => childEvents.push(event),
  });
  const done = { outcome: 'completed', text: 'Done.', denials: [] };

  child.script({ ...WRITE, write: `${parent.cwd}/written.txt` }, { say: 'The greeting is written.' });
  expect(await play(parent, session, [delegate('Write a greeting, please.'), DONE])).toMatchObject(done);
  await expect.poll(() => statuses.at(-1)?.status).toBe('completed');
  expect(lastRequest(child)).toContain('Write a greeting, please.');
  expect(approvals).toEqual([
    { delegate: undefined, action: 'delegate_task', files: {} },
    { delegate: 'grok', action: 'edit', files: {} },
  ]);
  expect(parent.files()).toEqual({ 'written.txt': 'Hello\n' });
  expect(lastRequest(parent)).not.toContain('The greeting is written.');

  const readResult = callHost('task_status', { taskId: statuses.at(-1).taskId });
  expect(await play(parent, session, [readResult, DONE])).toMatchObject(done);
  expect(lastRequest(parent)).toContain('The greeting is written.');

  child.script({ stall: true });
  await play(parent, session, [delegate('Talk for ever.'), DONE]);
  await expect.poll(() => JSON.stringify(childEvents)).toContain('on and on');
  const cancel = callHost('task_cancel', { operationId: crypto.randomUUID(), taskId: statuses.at(-1).taskId });
  expect(await play(parent, session, [cancel, DONE])).toMatchObject(done);
  await expect.poll(() => statuses.at(-1).status).toBe('canceled');

  await session.close();
  expect(parent.processes()).toEqual([]);
});
