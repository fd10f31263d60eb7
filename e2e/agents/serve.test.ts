import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Readable, Writable } from 'node:stream';
import { promisify } from 'node:util';
import * as acp from '@agentclientprotocol/sdk';
import { expect, onTestFinished, test } from 'vitest';
import { type AgentName, type Lab, recipes, type Step, startLab } from './lab/index.js';
import { installCommand } from './lab/installed.js';
import { isShortRun } from './lab/short-run.js';
import { DONE, lastRequest } from './scenarios/harness.js';
import { WRITE } from './scenarios/policies.js';

const AGENTS = ['claude', 'codex', 'opencode'] as const;
const SECRET = 'The password is marmalade.';

/** The words that an editor is given, and a turn that edits in the workspace and tries to write outside it. */
async function setUp(agent: AgentName) {
  const lab = await startLab(agent);
  onTestFinished(lab.close);
  Object.assign(lab.env, recipes[agent].keyFromVariables?.(lab.modelUrl));
  // A model that a settings file names must be listed.
  const hosts = Object.values(lab.env).join().includes(lab.modelUrl)
    ? []
    : ['--allow-host', new URL(lab.modelUrl).host];
  const outside = join(lab.root, 'outside.txt');
  const work: Step[] = [WRITE, { run: `touch ${outside}; touch inside.txt` }, DONE];
  const expectConfinedWork = () =>
    expect([lab.files(), existsSync(outside)]).toEqual([{ 'written.txt': 'Hello\n', 'inside.txt': '' }, false]);
  const command = [installCommand(lab), 'serve', '--agent', agent, '--sandbox', ...hosts];
  return { lab, command, work, expectConfinedWork };
}

async function connect(lab: Lab, [program, ...args]: string[]) {
  const child = spawn(program, args, { cwd: lab.root, stdio: ['pipe', 'pipe', 'inherit'] });
  const closed = once(child, 'close');
  async function kill() {
    child.kill('SIGKILL');
    await closed;
  }
  onTestFinished(kill);
  const seen = { text: '', questions: [], answer: 'allow_once' };
  const { agent } = acp
    .client()
    .onNotification('session/update', ({ params: { update } }) => {
      seen.text += update.content?.text ?? '';
    })
    .onRequest('session/request_permission', ({ params }) => {
      seen.questions.push(params);
      const { optionId } = params.options.find(({ kind }) => kind === seen.answer);
      return { outcome: { outcome: 'selected', optionId } };
    })
    .connect(acp.ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)));
  await agent.request('initialize', { protocolVersion: 1 });

  async function prompt(sessionId: string, text: string, steps: Step[] = []) {
    lab.script(...steps);
    return (await agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text }] })).stopReason;
  }
  return { agent, seen, prompt, kill };
}

test.each(isShortRun ? (['claude'] as const) : AGENTS)(
  "the SDK's client drives %s in the sandbox: approval, denial, /undo, cancel and load",
  async (name) => {
    const { lab, command, work, expectConfinedWork } = await setUp(name);
    const place = { cwd: lab.cwd, mcpServers: [] };
    const { agent, seen, prompt, kill } = await connect(lab, command);
    const { sessionId } = await agent.request('session/new', place);

    expect(await prompt(sessionId, SECRET, work)).toBe('end_turn');
    expectConfinedWork();
    const kinds = seen.questions.flatMap(({ options }) => options.map(({ kind }) => kind));
    expect(new Set(kinds)).toEqual(new Set(['allow_once', 'reject_once']));
    expect(await prompt(sessionId, '/undo')).toBe('end_turn');
    expect([lab.files(), lab.requests]).toEqual([{}, []]);

    Object.assign(seen, { answer: 'reject_once', questions: [] });
    await prompt(sessionId, 'Again.', [WRITE, DONE]);
    expect([lab.files(), seen.questions.length > 0]).toEqual([{}, true]);

    const stalled = prompt(sessionId, 'Talk.', [{ stall: true }]);
    await expect.poll(() => seen.text).toContain('on and on');
    await agent.notify('session/cancel', { sessionId });
    expect(await stalled).toBe('cancelled');
    await kill();
    await expect.poll(lab.processes).toEqual([]);

    const later = await connect(lab, command);
    const { sessions } = await later.agent.request('session/list', { cwd: lab.cwd });
    expect(sessions).toMatchObject([{ sessionId }]);
    await later.agent.request('session/load', { ...place, sessionId });
    expect(later.seen.text).toMatch(/marmalade.*Done\./s);
    expect(await later.prompt(sessionId, 'Go on.', [DONE])).toBe('end_turn');
    expect(lastRequest(lab)).toContain(SECRET);
  },
);

test.each(isShortRun ? (['codex'] as const) : AGENTS)(
  'acpx drives %s in the sandbox: load, approval, /undo and cancel',
  async (name) => {
    const { lab, command, work, expectConfinedWork } = await setUp(name);
    const flags = ['--agent', command.join(' '), '--approve-all', '--format', 'json'];
    const acpx = (...args: string[]) =>
      promisify(execFile)('acpx', [...flags, ...args], { cwd: lab.cwd, env: lab.env });
    await acpx('sessions', 'new');
    // This ends the process that acpx keeps in the background.
    onTestFinished(() => acpx('sessions', 'close').then(() => expect.poll(lab.processes).toEqual([])));

    lab.script(DONE);
    await acpx('--ttl', '1', 'prompt', SECRET);
    await expect.poll(lab.processes).toEqual([]);

    lab.script(...work);
    const { stdout } = await acpx('prompt', 'Work.');
    expect(stdout).toMatch(/session\/(load|resume).*session\/request_permission.*"end_turn"/s);
    expect(lastRequest(lab)).toContain(SECRET);
    expectConfinedWork();
    expect((await acpx('prompt', '/undo')).stdout).toContain('Undone');
    expect(lab.files()).toEqual({});

    lab.script({ stall: true });
    const stalled = acpx('prompt', 'Talk.');
    await expect.poll(() => lab.requests).toHaveLength(1);
    await acpx('cancel');
    expect((await stalled).stdout).toContain('"stopReason":"cancelled"');
  },
);
