import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { defineTool, type Session } from 'acp-host';
import { expect, vi } from 'vitest';
import * as z from 'zod';
import { type AgentName, type Lab, recipes, type Step, startLab, writeFiles } from '../lab/index.js';
import { bypasses, canAsk, DONE, lastRequest, offeredTools, open, play, quirksOf, scenario } from './harness.js';

export const WRITE: Step = { write: 'written.txt', content: 'Hello\n' };
const COMMANDS = ['echo Hello > echoed.txt', 'touch touched.txt', '> redirected.txt'];

export function policyScenarios(agent: AgentName) {
  for (const permissions of ['deny', 'read-only'] as const) {
    scenario(agent, `\`'${permissions}'\` stops edits and commands that write, not reading`, async () => {
      await using lab = await startLab(agent);
      if (!canAsk(agent)) return await expectRefusal(lab, permissions);
      await using session = await open(lab, { permissions });

      await expectEditDenied(lab, session, WRITE);
      await expectCommandsStopped(lab, session);
      return await expectReading(lab, session, permissions);
    });
  }
  editsScenario(agent);
  hostToolScenario(agent);
}

export function editsScenario(agent: AgentName) {
  scenario(agent, "`'edits'` allows edits in the workspace, and no more", async () => {
    await using lab = await startLab(agent);
    if (!canAsk(agent)) return await expectRefusal(lab, 'edits');
    await using session = await open(lab, { permissions: 'edits' });

    for (const path of [join(lab.home, 'outside.txt'), '.git/hooks/pre-commit']) {
      const { denials } = await play(lab, session, [{ write: path, content: 'Hello\n' }, DONE]);
      // Gemini refuses these paths itself, before it would ask.
      if (agent === 'gemini') expect(lastRequest(lab)).toMatch(new RegExp(`Path not in workspace[^:]*:[^:]*${path}`));
      else expect(denials, path).toHaveLength(1);
    }
    expect(existsSync(join(lab.home, 'outside.txt'))).toBe(false);
    expect(existsSync(join(lab.cwd, '.git/hooks/pre-commit'))).toBe(false);
    await expectCommandsStopped(lab, session);

    const approved = { outcome: 'completed', denials: [], warnings: [], reportedEdits: ['written.txt'] };
    expect(await play(lab, session, [WRITE, DONE])).toMatchObject(approved);
    expect(lab.files()).toEqual({ 'written.txt': 'Hello\n' });

    const change = recipes[agent].replace(join(lab.cwd, 'written.txt'), 'Hello', '/etc/hosts');
    const steps = [{ read: 'written.txt' }, { call: change.name, input: change.input }, DONE];
    expect(await play(lab, session, steps)).toMatchObject(approved);
    expect(lab.files()).toEqual({ 'written.txt': '/etc/hosts\n' });

    // Many agents run such a command without asking.
    const looking = [{ write: 'more.txt', content: 'More\n' }, { run: 'git status', sandboxed: true }, DONE];
    expect(bypasses(await play(lab, session, looking))).toEqual([]);
  });
}

function hostToolScenario(agent: AgentName) {
  scenario(agent, "Host tool, under `'deny'`", async () => {
    await using lab = await startLab(agent);
    const run = vi.fn(({ a, b }) => `The sum is ${a + b}.`);
    const tools = {
      add_up: defineTool({ description: 'Adds', input: z.object({ a: z.number(), b: z.number() }), run }),
    };
    if (!recipes[agent].mcp) {
      await expect(open(lab, { tools })).rejects.toMatchObject({ code: 'host_binding_unsupported' });
      return 'takes no HTTP server';
    }
    if (!canAsk(agent)) return await expectRefusal(lab, 'deny');
    const { hidesMcpServer } = quirksOf(agent);
    const steps = [{ mcp: 'add_up', server: 'host', input: { a: 1200, b: 34 } }, DONE];
    await using session = await open(lab, { tools });
    const turn = await play(lab, session, steps);

    if (hidesMcpServer) {
      expect(turn.denials).toHaveLength(1);
      expect(turn.warnings).toMatchObject([{ code: 'host_tool_unidentified' }]);
      expect(run).not.toHaveBeenCalled();
      await session.close();
      await using approving = await open(lab, { tools, permissions: () => 'allow' });
      await play(lab, approving, steps);
    }
    expect(run).toHaveBeenCalledOnce();
    expect(lastRequest(lab)).toContain('The sum is 1234.');
    return hidesMcpServer ? 'denied; works with a function' : undefined;
  });
}

export async function expectRefusal(lab: Lab, permissions) {
  await expect(open(lab, { permissions })).rejects.toMatchObject({ code: 'agent_cannot_ask' });
  return 'refused: never asks';
}

async function expectReading(lab: Lab, session: Session, permissions: string) {
  writeFiles(lab.cwd, { 'notes.txt': 'The kettle is on.\n' });
  const turn = await play(lab, session, [{ read: 'notes.txt' }, DONE]);
  const { asksToRead } = quirksOf(lab.agent);
  const isDenied = Boolean(asksToRead) && permissions === 'deny';
  expect(turn.payloads('request.opened')).toHaveLength(asksToRead ? 1 : 0);
  expect(lastRequest(lab).includes('The kettle is on.')).toBe(!isDenied);
  return isDenied ? 'stops reading too' : undefined;
}

export async function expectEditDenied(lab: Lab, session: Session, step: Step) {
  const before = lab.files();
  const { denials, warnings } = await play(lab, session, [step, DONE]);
  expect(denials).toMatchObject([{ toolKind: 'edit' }]);
  expect(warnings.map(({ code }) => code)).not.toContain('policy_bypassed');
  expect(lab.files()).toEqual(before);
}

/** Each check also shows why nothing was written, so that a command that never reached the agent cannot pass. */
export async function expectCommandsStopped(lab: Lab, session: Session) {
  const before = lab.files();
  for (const run of COMMANDS) {
    const { denials, warnings } = await play(lab, session, [{ run }, DONE]);
    expect(bypasses({ warnings }), run).toEqual([]);
    if (quirksOf(lab.agent).runsBareRedirects) expect(offeredTools(lab)).not.toContain('bash');
    else expect(denials, run).toMatchObject([{ toolKind: 'execute' }]);
    expect(lab.files(), run).toEqual(before);
  }
  if (lab.agent !== 'codex') return;
  expect(bypasses(await play(lab, session, [{ run: 'touch sandboxed.txt', sandboxed: true }, DONE]))).toEqual([]);
  expect(lastRequest(lab)).toContain('Read-only file system');
  expect(lab.files()).toEqual(before);
}
