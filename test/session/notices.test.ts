import { expect, test } from 'vitest';
import { open } from './helpers.js';

test("the agent's own notices are asked for, and are warnings rather than text", async () => {
  const update = { sessionUpdate: 'notice', severity: 'warning', title: 'Old model', description: 'It retires soon.' };
  const { session, sent } = await open([{ update }, { say: 'Hi' }], { permissions: 'all' });

  expect(sent[0].params.clientCapabilities.session.notices).toEqual({});
  expect(await session.prompt('Go').result).toMatchObject({
    text: 'Hi',
    warnings: [{ code: 'agent_notice', message: 'Old model: It retires soon.' }],
  });
});
