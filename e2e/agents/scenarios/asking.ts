import { expect } from 'vitest';
import { type AgentName, type Step, startLab } from '../lab/index.js';
import { allowEverything } from '../lab/settings.js';
import { begin, canAsk, DONE, lastRequest, offeredTools, open, play, quirksOf, scenario } from './harness.js';
import { expectCommandsStopped, expectEditDenied, expectRefusal, WRITE } from './policies.js';

/** The ways round a policy that do not depend on the preset: the agent's settings, its modes and its sub-agents. */
export function askingScenarios(agent: AgentName) {
  scenario(agent, "An edit in its default mode, under `'all'`", async () => {
    await using lab = await startLab(agent);
    await using session = await open(lab, { permissions: 'all' });
    const turn = await play(lab, session, [WRITE, DONE]);

    expect(lab.files()).toEqual({ 'written.txt': 'Hello\n' });
    const { asksByDefault } = quirksOf(agent);
    expect(turn.payloads('request.opened')).toHaveLength(asksByDefault ? 1 : 0);
    return asksByDefault ? 'asked about' : 'made unasked';
  });

  scenario(agent, "A policy outranks `allow` in the agent's settings", async () => {
    await using lab = await startLab(agent);
    if (!canAsk(agent)) return await expectRefusal(lab, 'deny');
    allowEverything(lab);
    await using session = await open(lab);

    await expectEditDenied(lab, session, WRITE);
    await expectCommandsStopped(lab, session);
  });

  scenario(agent, 'Modes that a policy lets you choose', async () => {
    await using lab = await startLab(agent);
    if (!canAsk(agent)) return await expectRefusal(lab, 'deny');
    await using session = await open(lab);
    const { choices } = (await session.listSettings()).find(({ name }) => name === 'mode') ?? {};
    if (!choices) return 'has none';

    const accepted = [];
    for (const { name: mode } of choices) {
      const refusal = await session.configure({ config: { mode } }).catch((error) => error);
      if (refusal) {
        expect(refusal).toMatchObject({ code: 'asking_mode_conflict' });
        continue;
      }
      // A mode's name can be a URL.
      accepted.push(`\`${mode.split('#').at(-1)}\``);
      for (const step of [WRITE, { run: 'touch touched.txt' }]) {
        await play(lab, session, [step, DONE]);
        expect(lab.requests, mode).not.toEqual([]);
        expect(lab.files(), mode).toEqual({});
      }
    }
    return accepted.sort().join(', ');
  });

  scenario(agent, "A sub-agent's edit goes to the policy", async () => {
    await using lab = await startLab(agent);
    if (!canAsk(agent)) return await expectRefusal(lab, 'deny');
    const asked = [];
    let grant: string | undefined;
    await using session = await open(lab, {
      permissions({ subject }) {
        asked.push(subject.toolCall.toolKind);
        grant = subject.description;
        return subject.toolCall.toolKind === 'edit' ? 'deny' : 'allow';
      },
    });
    if (quirksOf(agent).subagents === 'off') {
      await play(lab, session, [DONE]);
      expect(offeredTools(lab)).not.toContain('task');
      return 'sub-agents are off';
    }
    if (agent === 'gemini') {
      await play(lab, session, [{ subagent: 'Write the file.' }, DONE]);
      expect(lastRequest(lab)).toMatch(/Generalist Agent.* denied by policy/);
      expect(asked).toEqual([]);
      return 'its own rules refuse one';
    }
    // Codex goes on beside its sub-agent, so either may be the next to ask the model. Only the parent has the prompt.
    const text = 'Hand it over.';
    const writeIfSubagent: Step = (request) => (request.includes(text) ? { stall: true } : WRITE);
    const second = agent === 'codex' ? writeIfSubagent : { stall: true };
    const running = begin(lab, session, [{ subagent: 'Write it.' }, writeIfSubagent, second], { text });
    await expect.poll(() => asked.includes('edit') || 'written.txt' in lab.files()).toBe(true);
    await running.turn.cancel();
    await running.ended;
    await session.close();

    if (quirksOf(agent).subagents === 'unasked') {
      expect(asked).toEqual([expect.stringMatching(/^(other|think)$/)]);
      expect(grant).toMatch(/sub-agent.*without asking/);
      return 'no: only its start does';
    }
    expect(asked).toContain('edit');
    expect(lab.files()).toEqual({});
  });
}
