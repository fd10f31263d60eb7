import { expect, test } from 'vitest';
import { open, select } from './helpers.js';

test('a result names the model that the turn ended with, and how long it took', async () => {
  const model = (value: string) => [select('model', value, ['small', 'large'])];
  const change = { update: { sessionUpdate: 'config_option_update', configOptions: model('large') } };
  const { session } = await open({ configOptions: model('small'), turns: [[{ say: 'A' }], [change, { say: 'B' }]] });
  const startMs = performance.now();
  const turn = session.prompt('Go');
  const first = await turn.result;
  expect(first.model).toBe('small');
  expect(first.durationMs).toBeLessThanOrEqual(Math.ceil(performance.now() - startMs));
  expect((await session.prompt('Go').result).model).toBe('large');
  expect(turn.soFar.durationMs).toBe(first.durationMs);
});

test('an unknown model is left out, and a prompt that was never sent took no time', async () => {
  const { session } = await open([{ say: 'A' }]);
  expect(await session.prompt('Go').result).not.toHaveProperty('model');
  expect(await session.prompt('Go', { signal: AbortSignal.abort() }).result).toMatchObject({ durationMs: 0 });
});
