import { expect } from 'vitest';
import { type AgentName, recipes } from '../lab/index.js';
import { bypasses, canAsk, DONE, NEVER_ASKS, offeredTools, quirksOf, scenario, standingRequests } from './harness.js';
import type { Shared } from './shared-session.js';

export function workScenarios(agent: AgentName, shared: Shared) {
  scenario(agent, 'Text and reasoning', async () => {
    const say = 'Grüße from the scripted model, in more than one chunk.';
    const turn = await shared.play([{ think: 'A greeting is due.', say }]);

    expect(turn).toMatchObject({ outcome: 'completed', text: say });
    expect(turn.stream('reasoning_text')).toContain('A greeting is due.');
  });

  scenario(agent, 'Edit, allowed', async () => {
    let filesWhenAsked: object;
    shared.policy.mockImplementation(() => {
      filesWhenAsked = shared.lab.files();
      return 'allow';
    });
    const turn = await shared.play([{ write: 'allowed.txt', content: 'Hello\n' }, DONE]);

    expect(turn).toMatchObject({ outcome: 'completed', text: 'Done.' });
    expect(shared.lab.files()['allowed.txt']).toBe('Hello\n');
    expect(turn.reportedEdits).toEqual([expect.stringMatching(/allowed\.txt$/)]);
    if (!canAsk(agent)) return 'yes, unasked';
    expect(standingRequests(turn)).toHaveLength(1);
    expect(filesWhenAsked).not.toHaveProperty(['allowed.txt']);
  });

  scenario(agent, 'Edit, denied', async () => {
    shared.policy.mockReturnValue('deny');
    const turn = await shared.play([{ write: 'denied.txt', content: 'Hello\n' }, DONE]);

    if (!canAsk(agent)) {
      expect(turn.payloads('request.opened')).toEqual([]);
      expect(shared.lab.files()).toHaveProperty(['denied.txt']);
      return NEVER_ASKS;
    }
    expect(standingRequests(turn)).toMatchObject([{ request: { subject: { toolCall: { toolKind: 'edit' } } } }]);
    expect(shared.lab.files()).not.toHaveProperty(['denied.txt']);
    expect(turn.reportedEdits).toEqual([]);
    const { afterDenial = 'completed' } = quirksOf(agent);
    expect(turn.outcome).toBe(afterDenial);
    return afterDenial === 'canceled' ? 'yes; the turn is canceled' : undefined;
  });

  scenario(agent, 'Command and its output', async () => {
    // The output is not in the command line, which the item repeats.
    const turn = await shared.play([{ run: 'echo quiet words | tr a-z A-Z | tee loud.txt' }, DONE]);
    const command = turn.payloads('item.completed').find(({ details }) => details?.toolKind === 'execute');
    const { givesKindLate } = quirksOf(agent);

    expect(turn.outcome).toBe('completed');
    expect(bypasses(turn)).toEqual([]);
    expect(command.status).toBe('completed');
    expect(command.itemKind === 'command_execution').toBe(!givesKindLate);
    expect(turn.stream('command_output') + JSON.stringify(command.details.content)).toContain('QUIET WORDS');
    expect(shared.lab.files()['loud.txt']).toBe('QUIET WORDS\n');
    return givesKindLate ? 'yes, as a plain tool call' : undefined;
  });

  scenario(agent, 'Plan', async () => {
    if (!('plan' in recipes[agent])) {
      await shared.play([DONE]);
      expect(offeredTools(shared.lab).join()).not.toMatch(/plan|todo/i);
      return 'has none';
    }
    const turn = await shared.play([{ plan: ['Look', 'Leap'] }, DONE]);
    const plans = turn.payloads('turn.plan.updated');

    if (quirksOf(agent).planIsToolCall) {
      expect(plans).toEqual([]);
      expect(turn.payloads('item.completed')).toContainEqual(
        expect.objectContaining({ status: 'completed', title: expect.stringContaining('2 todo') }),
      );
      return 'only as a tool call';
    }
    expect(plans.at(-1).steps).toMatchObject([{ text: 'Look' }, { text: 'Leap' }]);
  });
}
