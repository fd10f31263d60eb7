import type { Session, TurnResult } from 'acp-host';
import { afterAll, beforeAll, describe, expect } from 'vitest';
import { type AgentName, type Lab, startLab } from '../lab/index.js';
import { canAsk, DONE, lastRequest, open, play, scenario } from './harness.js';

const output = { type: 'object', properties: { fixed: { type: 'boolean' } }, required: ['fixed'] };
/** What the scripted model reports for each of its replies. */
const TOKENS_IN = 120;
const TOKENS_OUT = 30;
/** How many calls of the model each turn's figures add up. */
const SCOPES = {
  turn: { calls: [3, 2, 1], words: 'the turn' },
  last_model_call: { calls: [1, 1, 1], words: 'the last model call' },
  session: { calls: [3, 5, 6], words: 'the session' },
};

/** These share one start of the agent, and three turns in which the model is called three times, twice and once. */
export function resultScenarios(agent: AgentName) {
  describe('with results', () => {
    let lab: Lab;
    let session: Session;
    let checked: TurnResult;
    let afterWrongAnswer: string;
    let turns: TurnResult[];

    beforeAll(async () => {
      lab = await startLab(agent);
      session = await open(lab, { permissions: canAsk(agent) ? () => 'allow' : 'all', budget: { costUsd: 100 } });
      const answers = [{ say: '{"fixed":"yes"}' }, { say: 'Sorry.\n```json\n{"fixed":true}\n```' }];
      checked = await play(lab, session, [{ run: 'echo Hello > made.txt' }, ...answers], {
        output,
        trackChanges: true,
      });
      afterWrongAnswer = lastRequest(lab);
      turns = [checked, await play(lab, session, [{ run: 'echo Again' }, DONE]), await play(lab, session, [DONE])];
    });
    afterAll(async () => {
      await session?.close();
      await lab?.close();
    });

    scenario(agent, 'Checked output, after a wrong answer', async () => {
      expect(checked).toMatchObject({ outcome: 'completed', output: { fixed: true } });
      expect(afterWrongAnswer).toMatch(/must fit this JSON Schema.*#\/fixed: /s);
    });

    scenario(agent, "A command's file is in `changes`", async () => {
      expect(checked.changes).toEqual([{ path: 'made.txt', changeKind: 'created' }]);
      expect(checked.patch).toContain('\n+Hello\n');
      expect(checked.reportedEdits).toEqual([]);
    });

    scenario(agent, '`usage` covers', async () => {
      const { usage, usageScope } = checked;
      const figures = turns.map((turn) => turn.usage && [turn.usage.inputTokens, turn.usage.outputTokens]);
      if (!usage) {
        expect([usageScope, ...figures].filter(Boolean)).toEqual([]);
        return 'reports none';
      }
      const { calls, words } = SCOPES[usageScope] ?? {};
      expect(figures, usageScope).toEqual(calls?.map((count) => [count * TOKENS_IN, count * TOKENS_OUT]));
      return words;
    });

    scenario(agent, "`cost` is the turn's own", async () => {
      const [first, second, third] = turns.map(({ cost }) => cost?.amount);
      const isUnmeasured = checked.warnings.some(({ code }) => code === 'budget_unmeasured');
      if (isUnmeasured) {
        expect([first, second, third].filter(Boolean)).toEqual([]);
        return first === 0 ? '0 for a model that it has no price for' : 'reports none';
      }
      // Prices are the agent's own, but each call of the model costs the same.
      expect(second / third).toBeCloseTo(2);
      // The first turn may also pay for a title.
      expect([3, 4]).toContain(Number((first / third).toFixed(2)));
    });
  });
}
