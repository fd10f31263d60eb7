import { scriptedAgent } from 'acp-host/testing';
import { expect, test } from 'vitest';
import { open } from './helpers.js';

const total = (amount: number, currency = 'USD') => ({
  update: { sessionUpdate: 'usage_update', used: 1, size: 9, cost: { amount, currency } },
});
const uses = (usage: object) => [{ say: 'Done' }, { respond: { stopReason: 'end_turn', usage } }];
const like = (usageScope: string) => ({ name: 'agent', command: 'none', usageScope, asking: { kind: 'unverified' } });
const all = { permissions: 'all' };

test('the call that passes the budget is not approved, and later prompts are refused', async () => {
  const { session, answers, methods } = await open(
    [{ ask: { title: 'One' } }, { ask: { title: 'Two' } }, { hang: 'until-cancel' }],
    {
      ...all,
      budget: { toolCalls: 1 },
    },
  );
  expect(await session.prompt('Go').result).toMatchObject({ outcome: 'canceled', budgetExceeded: 'toolCalls' });
  await expect(session.prompt('More').result).rejects.toMatchObject({ code: 'budget_exceeded' });
  expect(answers().filter((answer) => answer === 'allow')).toHaveLength(1);
  expect(methods().filter((method) => method === 'session/prompt')).toHaveLength(1);
});

test('a turn that nobody reads yet is held to the budget', async () => {
  const { session, methods } = await open([{ tool: { title: 'One' } }, { hang: 'until-cancel' }], {
    ...all,
    budget: { toolCalls: 0 },
  });
  const turn = session.prompt('Go');
  await expect.poll(methods).toContain('session/cancel');
  expect(await turn.result).toMatchObject({ outcome: 'canceled', budgetExceeded: 'toolCalls' });
});

test("a delegate's calls count, and passing the budget cancels both turns", async () => {
  const child = scriptedAgent([{ tool: { title: 'One' } }, { tool: { title: 'Two' } }, { hang: 'until-cancel' }]);
  const statuses = [];
  const delegate = { mcp: { name: 'delegate_task', input: { operationId: 'one', target: 'helper', prompt: 'Work' } } };
  const { session } = await open(
    {
      initialize: { agentCapabilities: { mcpCapabilities: { http: true } } },
      turns: [[delegate, { hang: 'until-cancel' }]],
    },
    {
      ...all,
      budget: { toolCalls: 2 },
      delegates: [{ name: 'helper', agent: { connect: child.createConnection } }],
      onDelegateStatus: ({ status }) => statuses.push(status),
    },
  );
  expect(await session.prompt('Go').result).toMatchObject({ outcome: 'canceled', budgetExceeded: 'toolCalls' });
  await expect.poll(() => statuses.at(-1)).toBe('canceled');
});

test('tokens add up over turns, and are known only at their end', async () => {
  const { session } = await open(uses({ inputTokens: 40, outputTokens: 20 }), {
    ...all,
    budget: { tokens: 100 },
    like: like('turn'),
  });
  expect(await session.prompt('Go').result).not.toHaveProperty('budgetExceeded');
  expect(await session.prompt('Go').result).toMatchObject({
    outcome: 'completed',
    budgetExceeded: 'tokens',
    usageScope: 'turn',
    warnings: [],
  });
});

test("cost is the turn's own, and passing its budget cancels the turn", async () => {
  const turns = [
    [total(0.1), { say: 'a' }],
    [total(0.2), total(0.3), { say: 'b' }],
    [{ say: 'c' }],
    [total(0.25), { hang: 'until-cancel' }],
  ];
  const { session } = await open({ turns }, { ...all, budget: { costUsd: 0.5 } });
  const results = [];
  for (const _turn of turns) results.push(await session.prompt('Go').result);
  expect(results.map(({ cost }) => cost?.amount)).toEqual([0.1, 0.2, undefined, 0.25]);
  expect(results.at(-1)).toMatchObject({ outcome: 'canceled', budgetExceeded: 'costUsd' });
});

test('a cost that only reaches the budget has not passed it', async () => {
  const { session } = await open([total(0.1), total(0.3), { say: 'a' }], { ...all, budget: { costUsd: 0.3 } });
  expect(await session.prompt('Go').result).not.toHaveProperty('budgetExceeded');
});

test.each([
  [[total(5)], 1],
  [[], undefined],
])("after a resume, an earlier session's cost is never this turn's (%#)", async (whileLoading, amount) => {
  const script = {
    initialize: { agentCapabilities: { loadSession: true } },
    handlers: { 'session/load': whileLoading },
    turns: [[total(6), { say: 'a' }]],
  };
  const first = await open(script);
  const { session } = await open(script, {
    ...all,
    cwd: first.cwd,
    resume: first.session.binding,
    budget: { costUsd: 2 },
  });
  const { cost, budgetExceeded, warnings } = await session.prompt('Go').result;
  expect([cost?.amount, budgetExceeded, warnings.length]).toEqual([amount, undefined, amount ? 0 : 1]);
});

test.each([
  [{ tokens: 99 }, [{ say: 'Hi' }], undefined, 'reports no tokens'],
  [{ tokens: 99 }, uses({ totalTokens: 1 }), like('last_model_call'), 'last model call'],
  [{ costUsd: 9 }, [{ say: 'Hi' }], undefined, 'reports no cost'],
  [{ costUsd: 9 }, [total(0), { say: 'Hi' }], undefined, 'no price'],
  [{ costUsd: 9 }, [total(1, 'EUR'), { say: 'Hi' }], undefined, 'another currency'],
])('the budget %j gets one warning if the figures are missing (%#)', async (budget, turn, like, words) => {
  const { session } = await open(turn, { ...all, budget, like });
  expect((await session.prompt('Go').result).warnings).toEqual([
    { code: 'budget_unmeasured', message: expect.stringContaining(words) },
  ]);
  expect((await session.prompt('Go').result).warnings).toEqual([]);
});
