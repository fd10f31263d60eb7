import { expect } from 'vitest';
import { type AgentName, recipes } from '../lab/index.js';
import { canAsk, DONE, lastRequest, offeredTools, open, quirksOf, scenario, standingRequests } from './harness.js';
import type { Shared } from './shared-session.js';

const RED_PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC';

export function inputScenarios(agent: AgentName, shared: Shared) {
  scenario(agent, 'Image', async () => {
    const send = async () => shared.play([DONE], { images: [Buffer.from(RED_PIXEL, 'base64')] });
    if (quirksOf(agent).takesNoImages) {
      await expect(send()).rejects.toThrow(/image/);
      return 'refused';
    }
    const turn = await send();

    expect(turn.outcome).toBe('completed');
    expect(lastRequest(shared.lab)).toContain(RED_PIXEL);
  });

  scenario(agent, 'MCP tool', async () => {
    if (!recipes[agent].mcp) {
      await expect(open(shared.lab, { mcpServers: [shared.mcpServer] })).rejects.toMatchObject({
        code: 'acp_mcp_transport_unsupported',
      });
      return 'takes no HTTP server';
    }
    const turn = await shared.play([{ mcp: 'shout', server: 'lab', input: { text: 'over here' } }, DONE]);

    expect(turn.outcome).toBe('completed');
    expect(standingRequests(turn)).toHaveLength(1);
    expect(lastRequest(shared.lab)).toContain('OVER HERE');
  });

  scenario(agent, 'Question through a form', async () => {
    const { formHasOnlyChoices, asksPrivately } = quirksOf(agent);
    if (!recipes[agent].ask) {
      await shared.play([DONE]);
      expect(offeredTools(shared.lab).join()).not.toMatch(/ask_|question|input/i);
      return 'asks none';
    }
    // This text is in no choice, so only the form can have given it to the model.
    const note = 'A shade darker, please.';
    shared.form.mockImplementation(({ requestedSchema }) => {
      const [choice, freeText] = Object.keys(requestedSchema.properties);
      return { action: 'accept', content: { [choice]: 'Teal', ...(freeText && { [freeText]: note }) } };
    });
    if (agent === 'codex') await shared.session.configure({ config: { collaboration_mode: 'plan' } });
    const turn = await shared.play([{ ask: 'Which colour?', choices: ['Ochre', 'Teal'] }, DONE]);
    if (agent === 'codex') await shared.session.configure({ config: { collaboration_mode: 'default' } });

    expect(turn.outcome).toBe('completed');
    if (asksPrivately) {
      expect(shared.form).not.toHaveBeenCalled();
      expect(turn.payloads('item.completed')).toContainEqual(expect.objectContaining({ status: 'failed' }));
      return 'no: its tool fails';
    }
    if (agent === 'qwen') {
      expect(shared.form).not.toHaveBeenCalled();
      expect(turn.payloads('request.opened')).toMatchObject([{ request: { requestKind: 'approval' } }]);
      return 'no: comes as an approval, which carries no answer';
    }
    expect(JSON.stringify(shared.form.mock.calls)).toContain('Which colour?');
    if (formHasOnlyChoices) {
      expect(JSON.parse(lastRequest(shared.lab)).messages.at(-1).content).toMatch(/^(?!.*Ochre).*Teal/s);
      return 'yes, with no free text';
    }
    expect(lastRequest(shared.lab)).toContain(note);
    return agent === 'codex' ? 'yes, with `collaboration_mode=plan`' : undefined;
  });
}

/** It comes last, because another model may be given other tools. */
export function modelScenario(agent: AgentName, shared: Shared) {
  scenario(agent, 'Change of model', async () => {
    if (!recipes[agent].otherModel) {
      await expect(shared.session.configure({ model: 'm2' })).rejects.toMatchObject({ code: 'setting_unknown' });
      return 'not with your own provider';
    }
    const { choice, sent } = recipes[agent].otherModel;
    await shared.play([DONE]);
    expect(shared.lab.requests.at(-1).model).not.toMatch(sent);

    await shared.session.configure({ model: choice });
    expect((await shared.play([DONE])).outcome).toBe('completed');
    expect(shared.lab.requests.at(-1).model).toMatch(sent);

    if (!canAsk(agent)) return;
    shared.policy.mockReturnValue('deny');
    expect((await shared.play([{ run: 'touch switched.txt' }, DONE])).denials).toHaveLength(1);
  });
}
