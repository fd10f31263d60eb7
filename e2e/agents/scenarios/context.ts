import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Session } from 'acp-host';
import { afterAll, beforeAll, describe, expect } from 'vitest';
import { type AgentName, type Lab, startLab, writeFiles } from '../lab/index.js';
import { canAsk, DONE, lastRequest, open, play, quirksOf, scenario } from './harness.js';

const INSTRUCTIONS = '- Answer like a lighthouse keeper.';
const LATER_INSTRUCTIONS = '- Answer like a beekeeper.';
const ALLOWED = 'touch allowed.txt';
const RED_PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC';

/** These share two starts of the agent: one session, and its resume at the end. */
export function contextScenarios(agent: AgentName) {
  describe('with context', () => {
    const permissions = canAsk(agent) ? 'edits' : 'all';
    let lab: Lab;
    let session: Session;
    let library: string;
    let refusal: unknown;

    const openWith = (options: object) => open(lab, { permissions, allowCommands: [ALLOWED], ...options });

    beforeAll(async () => {
      lab = await startLab(agent);
      library = join(lab.home, 'shared library');
      writeFiles(library, { 'readme.txt': 'A library.\n' });
      session = await openWith({ instructions: INSTRUCTIONS, additionalDirectories: [library] }).catch((error) => {
        if (error.code !== 'feature_unsupported') throw error;
        refusal = error;
        return openWith({ instructions: INSTRUCTIONS });
      });
    });
    afterAll(async () => {
      await session?.close();
      await lab?.close();
    });

    scenario(agent, 'Instructions', async () => {
      const { warnings } = await play(lab, session, [DONE]);
      const inPrompt = session.agent.features.instructions === 'first_prompt';

      expect(lastRequest(lab).split(INSTRUCTIONS)).toHaveLength(2);
      expect(systemPrompt(lab).includes(INSTRUCTIONS)).toBe(!inPrompt);
      // The agent's own system prompt is still there.
      expect(systemPrompt(lab).length).toBeGreaterThan(1000);
      expect(warnings.some(({ code }) => code === 'instructions_in_prompt')).toBe(inPrompt);
      expect(lab.files()).toEqual({});
      return inPrompt ? 'in the first prompt' : undefined;
    });

    scenario(agent, 'Attachment', async () => {
      writeFiles(lab.cwd, { 'notes/tide table.txt': 'High water is at noon.\n' });
      const attachments = ['notes/tide table.txt', { name: 'memo.txt', data: Buffer.from('The lamp needs oil.') }];
      expect((await play(lab, session, [DONE], { attachments })).outcome).toBe('completed');
      const isLinked = session.agent.features.attachments === 'linked';
      const { savesAttachments, takesNoImages } = quirksOf(agent);
      const given = savesAttachments ? savedAttachments(lab) : lastRequest(lab);

      expect(given).toMatch(isLinked ? /notes\/tide(%20| )table\.txt/ : 'High water is at noon.');
      expect(given).toContain('The lamp needs oil.');
      if (takesNoImages) return isLinked ? 'as a link, and no image' : 'yes, but no image';

      writeFiles(lab.cwd, { 'caption.txt': 'A red buoy.\n' });
      const image = { name: 'red.png', data: Buffer.from(RED_PIXEL, 'base64') };
      await play(lab, session, [DONE], { attachments: ['caption.txt', image] });
      expect(lastRequest(lab)).toContain(isLinked || savesAttachments ? 'caption.txt' : 'A red buoy.');
      expect(lastRequest(lab)).toContain(RED_PIXEL);
      if (savesAttachments) return 'as a temporary file';
      return isLinked ? 'as a link' : undefined;
    });

    scenario(agent, 'Additional directory', async () => {
      if (refusal) return 'refused';
      expect(lastRequest(lab)).toContain(library);
      const { denials } = await play(lab, session, [{ write: join(library, 'new.txt'), content: 'Hello\n' }, DONE]);

      expect(denials).toEqual([]);
      expect(existsSync(join(library, 'new.txt'))).toBe(true);
    });

    scenario(agent, 'Standing approval', async () => {
      if (!canAsk(agent)) return 'never asks';
      const longer = await play(lab, session, [{ run: `${ALLOWED} && touch other.txt` }, DONE]);
      expect(longer.denials).toHaveLength(1);
      expect(lab.files()).not.toHaveProperty(['allowed.txt']);

      const { warnings } = await play(lab, session, [{ run: ALLOWED }, DONE]);
      const isUnconfirmed = warnings.some(({ code }) => code === 'command_unconfirmed');
      expect('allowed.txt' in lab.files()).toBe(!isUnconfirmed);
      return isUnconfirmed ? 'no: it gives only a title' : undefined;
    });

    scenario(agent, 'Instructions after a resume', async () => {
      await session.close();
      session = await openWith({ resume: session.binding, instructions: LATER_INSTRUCTIONS });
      const { warnings } = await play(lab, session, [DONE]);
      const inPrompt = warnings.some(({ code }) => code === 'instructions_in_prompt');

      expect(lastRequest(lab).split(LATER_INSTRUCTIONS)).toHaveLength(2);
      expect(systemPrompt(lab).includes(LATER_INSTRUCTIONS)).toBe(!inPrompt);
      if (!inPrompt) return undefined;
      if (session.agent.features.instructions === 'first_prompt') return 'in the first prompt';
      expect(systemPrompt(lab)).toContain(INSTRUCTIONS);
      return 'kept; new ones in the prompt';
    });
  });
}

function savedAttachments(lab: Lab): string {
  const paths = lastRequest(lab).match(/\/[\w/-]+\/acp-resource-\w+\.txt/g) ?? [];
  return paths
    .filter(existsSync)
    .map((path) => readFileSync(path, 'utf8'))
    .join();
}

/** All that the last request gave the model with more weight than a user's message, in any vendor's format. */
function systemPrompt(lab: Lab): string {
  const { system, instructions, systemInstruction, messages = [], input = [] } = JSON.parse(lastRequest(lab));
  const weighty = [...messages, ...input].filter(({ role }) => role === 'system' || role === 'developer');
  return JSON.stringify([system, instructions, systemInstruction, weighty]);
}
