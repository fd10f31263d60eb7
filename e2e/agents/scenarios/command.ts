import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { describe, expect, onTestFinished, test } from 'vitest';
import { type AgentName, type Lab, recipes, type Step, startLab } from '../lab/index.js';
import { MAIN } from '../lab/installed.js';
import { canAsk, DONE, lastRequest, quirksOf, scenario } from './harness.js';
import { WRITE } from './policies.js';

/** Each of these starts the agent anew, so not every agent runs them. */
export function testRunCommand(agent: AgentName) {
  describe('acp-host run', () => {
    test('streams the answer to stdout while the turn runs, and SIGINT cancels it', async () => {
      await using lab = await startLab(agent);
      const { child, output, ended } = start(lab, [{ stall: true }], 'run', 'Talk.');
      await expect.poll(() => output.stdout).toContain('on and on');
      child.kill('SIGINT');

      expect(await ended).toMatchObject({ exitCode: 130 });
      expect(lab.processes()).toEqual([]);
    });

    test('writes a file after approval', async () => {
      await using lab = await startLab(agent);
      const run = await start(lab, [WRITE, DONE], 'run', '--permissions', 'edits', '--format', 'json', 'Write.').ended;
      const lines = run.stdout.trim().split('\n');
      const events = lines.map((line) => JSON.parse(line));

      expect(run).toMatchObject({ exitCode: 0 });
      expect(events.filter(({ type }) => type === 'request.opened')).toHaveLength(1);
      expect(events.at(-1)).toMatchObject({ type: 'result', text: 'Done.', reportedEdits: ['written.txt'] });
      expect(lab.files()).toEqual({ 'written.txt': 'Hello\n' });
    });

    test('leaves the file unwritten after a denial, and names the flag', async () => {
      await using lab = await startLab(agent);
      const run = await start(lab, [WRITE, DONE], 'run', '--permissions', 'deny', 'Write.').ended;

      expect(run).toMatchObject({ exitCode: quirksOf(agent).afterDenial === 'canceled' ? 1 : 0 });
      expect(run.stderr).toMatch(/denied.*--permissions/is);
      expect(lab.files()).toEqual({});
    });

    test('shows a command and its output on stderr, and only the answer on stdout', async () => {
      await using lab = await startLab(agent);
      const steps = [{ run: 'echo quiet words | tr a-z A-Z', sandboxed: true }, DONE];
      const run = await start(lab, steps, 'run', '--permissions', 'all', '--format', 'text', 'Shout.').ended;

      expect(run).toMatchObject({ exitCode: 0, stdout: 'Done.\n' });
      expect(run.stderr).toContain('echo quiet words');
      expect(run.stderr.match(/QUIET WORDS/g)).toHaveLength(1);
    });

    test('with --session, a second run has the history of the first', async () => {
      await using lab = await startLab(agent);
      await start(lab, [{ say: 'I saw a heron.' }], 'run', '--session', 'walk', 'The password is marmalade.').ended;
      const second = await start(lab, [{ say: 'Back again.' }], 'run', '--session', 'walk', 'Go on.').ended;

      expect(second).toMatchObject({ exitCode: 0, stdout: 'Back again.\n' });
      expect(lastRequest(lab)).toContain('The password is marmalade.');
      expect(lastRequest(lab)).toContain('I saw a heron.');
    });
  });
}

export function doctorScenario(agent: AgentName) {
  scenario(agent, '`acp-host doctor --live`', async () => {
    await using lab = await startLab(agent);
    const hasMcp = 'mcp' in recipes[agent];
    const steps: Step[] = [
      DONE,
      ...(hasMcp ? [{ mcp: 'acp_host_ping', server: 'doctor', input: {} }, DONE] : []),
      { stall: true },
      (request) => ({ say: /Remember the number (\d+)/.exec(request)?.[1] ?? 'I forget.' }),
    ];
    const run = await start(lab, steps, 'doctor', '--live', '--format', 'json').ended;
    const { checks } = JSON.parse(run.stdout);
    const named = (wanted: string) => checks.filter(({ status }) => status === wanted).map(({ name }) => name);

    expect(run).toMatchObject({ exitCode: 0 });
    expect(named('ok')).toEqual(expect.arrayContaining(['start', 'turn', 'cancel', 'resume', 'shutdown']));
    expect(named('ok').includes('mcp-called')).toBe(hasMcp);
    expect(named('ok').includes('permissions')).toBe(canAsk(agent));
    expect(lab.processes()).toEqual([]);
    return hasMcp ? undefined : 'yes, and reports what it lacks';
  });
}

function start(lab: Lab, steps: Step[], command: string, ...args: string[]) {
  lab.script(...steps);
  const child = spawn(process.execPath, [MAIN, command, '--agent', lab.agent, ...args], {
    cwd: lab.cwd,
    env: lab.env,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  onTestFinished(() => void child.kill());
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
  return { child, output, ended: once(child, 'close').then(([exitCode]) => ({ exitCode, ...output })) };
}
