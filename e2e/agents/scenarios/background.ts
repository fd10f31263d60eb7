import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished } from 'vitest';
import { type AgentName, type Lab, startLab } from '../lab/index.js';
import { DONE, open, PATIENT, play, scenario } from './harness.js';

const SERVER = 'tail -f served.log';
/** The shell exits at once, so no scan sees whose child the server was. */
const START_SERVER = { run: `touch served.log; ${SERVER} >/dev/null 2>&1 &` };
/** Some agents end the shell's group themselves. This one is out of their reach too. */
const START_DAEMON = { run: `touch served.log; setsid -f ${SERVER} >/dev/null 2>&1; sleep 0.2` };
const STEPS = [START_SERVER, START_DAEMON, DONE];

const HOST = `const { openSession } = await import('acp-host');
  const session = await openSession(JSON.parse(process.argv[1]));
  console.log((await session.prompt('Go on.').result).outcome);`;

export function backgroundScenarios(agent: AgentName) {
  const servers = (lab: Lab) => lab.processes().filter((line) => line === SERVER);

  scenario(agent, 'A background command ends on close', async () => {
    await using lab = await startLab(agent);
    await using session = await open(lab, { permissions: 'all' });
    await play(lab, session, STEPS);
    expect(servers(lab)).not.toEqual([]);

    await session.close();
    expect(lab.processes()).toEqual([]);
  });

  scenario(agent, 'A background command ends when the host is killed', async () => {
    await using lab = await startLab(agent);
    lab.script(...STEPS);
    const options = JSON.stringify({ agent, cwd: lab.cwd, env: lab.env, limits: PATIENT, permissions: 'all' });
    const host = spawn(process.execPath, ['--input-type=module', '-e', HOST, options], {
      cwd: import.meta.dirname,
      env: lab.env,
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    onTestFinished(() => void host.kill('SIGKILL'));
    expect(String(await once(host.stdout, 'data'))).toBe('completed\n');
    expect(servers(lab)).not.toEqual([]);

    host.kill('SIGKILL');
    await expect.poll(() => lab.processes()).toEqual([]);
  });
}
