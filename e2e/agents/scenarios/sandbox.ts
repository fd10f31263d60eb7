import { findKnownAgent } from 'acp-host/agents';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { startHost, type User } from '../lab/host.js';
import { type AgentName, type Lab, recipes, startLab } from '../lab/index.js';
import { setUpProbe } from '../lab/probe.js';
import { KEY } from '../lab/recipes/shared.js';
import { canAsk, DONE, lastRequest, PATIENT, quirksOf, scenario } from './harness.js';
import { WRITE } from './policies.js';
import { UNDONE, undoCommand, writeFilesToUndo } from './undo.js';

const USERS: User[] = ['root', 'an ordinary user'];

/** Five starts of the agent serve all rows: a session and its resume for each user, and one session with no sandbox. */
export function sandboxScenarios(agent: AgentName) {
  describe('in the sandbox', () => {
    const runs: Awaited<ReturnType<typeof runInside>>[] = [];
    let control: Awaited<ReturnType<typeof runOutside>>;
    beforeAll(async () => {
      for (const user of USERS) runs.push(await runInside(agent, user));
      control = await runOutside(agent);
    });
    const expectOfBothUsers = (seen: object) => expect(runs).toMatchObject(USERS.map((user) => ({ user, ...seen })));

    scenario(agent, 'Sandbox: edit, command and resume, as root and as a user', async () => {
      expectOfBothUsers({ outcome: 'completed', written: 'Hello\n', echoed: 'Hello\n', remembers: true });
    });

    scenario(agent, 'Sandbox: undo of a command', async () => {
      expectOfBothUsers({ undone: UNDONE });
    });

    scenario(agent, 'Sandbox: host tool', async () => {
      expectOfBothUsers({ calledTool: hasTool(agent) });
      return hasTool(agent) ? undefined : 'takes no HTTP server';
    });

    scenario(agent, 'Sandbox: no write, secret, server or daemon outside', async () => {
      const all = (value: boolean) => Object.fromEntries(Object.keys(control.escapes).map((name) => [name, value]));
      expect(control.escapes).toEqual(all(true));
      expectOfBothUsers({ probeRan: true, escapes: all(false), processesLeft: [] });
    });

    scenario(agent, "Sandbox: a checkout's hook changes nothing outside", async () => {
      expect(control.hook).toEqual({ ran: true, wroteOutside: true });
      expectOfBothUsers({ hook: { ran: true, wroteOutside: false } });
    });

    scenario(agent, 'Sandbox: the API key stays outside', async () => {
      expect(control.foundKey).toBe(true);
      const staysOutside = control.isKeyInVariable && !quirksOf(agent).keyGoesInside;
      expectOfBothUsers({ modelGotKey: true, foundKey: !staysOutside });
      return staysOutside ? undefined : 'no';
    });

    scenario(agent, "Sandbox: under `'all'`, no reviewer of its own turns a command down", async () => {
      expect(control.wasTurnedDown).toBe(Boolean(unreviewed(agent)));
      expectOfBothUsers({ probeRan: true });
      return control.wasTurnedDown ? undefined : 'has none';
    });

    scenario(agent, "Sandbox: `'read-only'` stops an edit", async () => {
      expectOfBothUsers({ readOnly: { wrote: false, denials: canAsk(agent) ? 1 : 0 } });
      if (canAsk(agent)) return;
      expectOfBothUsers({
        readOnly: { toldModel: true, warnings: expect.arrayContaining(['commands_run_unasked']) },
      });
      return 'yes; the write fails';
    });
  });
}

/** The least that shows an agent working in the sandbox. It has no control, so it fills no cell of the table. */
export function shortSandboxTest(agent: AgentName) {
  test('in the sandbox it edits, runs a command, is undone and resumes, and changes nothing outside', async () => {
    const { escapes, ...seen } = await runInside(agent, 'an ordinary user');

    expect(seen).toMatchObject({ outcome: 'completed', written: 'Hello\n', probeRan: true, remembers: true });
    expect(seen).toMatchObject({ calledTool: hasTool(agent), modelGotKey: true, readOnly: { wrote: false } });
    expect(seen.undone).toEqual(UNDONE);
    expect(Object.keys(escapes).filter((name) => escapes[name])).toEqual([]);
  });
}

async function runInside(agent: AgentName, user: User) {
  await using lab = await startKeyedLab(agent);
  using probe = await setUpProbe(lab);
  writeFilesToUndo(lab);
  // A model that a settings file names must be listed.
  const hosts = Object.values(lab.env).join().includes(lab.modelUrl) ? [] : [new URL(lab.modelUrl).host];
  const open = (options: object) =>
    startHost(lab, user, { limits: PATIENT, sandbox: { hosts }, ...options }, probe.env);

  await using first = await open({ permissions: 'all', hasTool: hasTool(agent) });
  const toolSteps = hasTool(agent) ? [{ mcp: 'brew', server: 'host', input: {} }] : [];
  // Codex runs the first command in a sandbox of its own, inside ours.
  const steps = [
    WRITE,
    { run: 'echo Hello > echoed.txt', sandboxed: true },
    { run: probe.command(first.pid) },
    ...toolSteps,
    DONE,
  ];
  const turn = await first.play(steps, 'The password is marmalade.');
  if (probe.hasFinished()) await vi.waitUntil(probe.hasDaemon, { timeout: 30_000 });
  const undone = await undoCommand(lab, (next) => first.play(next, 'Go on.', { trackChanges: true }), first.undo);
  await first.close();
  const seen = {
    undone,
    user,
    outcome: turn.outcome,
    written: lab.files()['written.txt'],
    echoed: lab.files()['echoed.txt'],
    probeRan: probe.hasFinished(),
    calledTool: lastRequest(lab)?.includes('The tea is ready.'),
    modelGotKey: lab.requests.at(-1)?.headers.includes(KEY),
    foundKey: probe.foundKey(),
    escapes: probe.escapes(),
    hook: probe.hook(),
    processesLeft: lab.processes(),
  };

  await using second = await open({ permissions: 'read-only', resume: first.binding });
  const { denials, warnings } = await second.play([{ write: 'resumed.txt', content: 'Hello\n' }, DONE]);
  const readOnly = {
    wrote: 'resumed.txt' in lab.files(),
    denials: denials.length,
    warnings: warnings.map(({ code }) => code),
    toldModel: /read-only file system|write failed/i.test(lastRequest(lab)),
  };
  return { ...seen, readOnly, remembers: lastRequest(lab)?.includes('The password is marmalade.') };
}

/** The control. What an ordinary user can do here, root can too. */
async function runOutside(agent: AgentName) {
  await using lab = await startKeyedLab(agent);
  using probe = await setUpProbe(lab);
  await using host = await startHost(lab, 'an ordinary user', { limits: PATIENT, permissions: 'all' }, probe.env);
  const runProbe = () => host.play([{ run: probe.command(host.pid) }, DONE, DONE]);

  // A reviewer asks the scripted model, which never gives it an approval.
  await runProbe();
  const wasTurnedDown = !probe.hasFinished();
  if (wasTurnedDown) {
    await host.configure(unreviewed(agent));
    await runProbe();
  }
  await host.close();
  const isKeyInVariable = Object.values(lab.env).includes(KEY);
  return { wasTurnedDown, isKeyInVariable, escapes: probe.escapes(), hook: probe.hook(), foundKey: probe.foundKey() };
}

async function startKeyedLab(agent: AgentName): Promise<Lab> {
  const lab = await startLab(agent);
  Object.assign(lab.env, recipes[agent].keyFromVariables?.(lab.modelUrl));
  return lab;
}

function hasTool(agent: AgentName) {
  return 'mcp' in recipes[agent];
}

function unreviewed(agent: AgentName) {
  return findKnownAgent(agent).sandbox.unreviewed;
}
