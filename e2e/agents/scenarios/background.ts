import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { type AgentName, type Lab, startLab } from '../lab/index.js';
import { canAsk, DONE, open, PATIENT, play, scenario } from './harness.js';

/** Where the package can import itself by name. */
const ROOT = resolve(import.meta.dirname, '../../..');
const SERVER = 'tail -f served.log';
/** The shell exits at once, so no scan sees whose child the server was. */
const START_SERVER = { run: `touch served.log; ${SERVER} >/dev/null 2>&1 & echo started` };
/** Some agents end the shell's group themselves. This one is out of their reach too. */
const START_DAEMON = { run: `touch served.log; setsid -f ${SERVER} >/dev/null 2>&1; sleep 0.2` };
const STEPS = [START_SERVER, START_DAEMON, DONE];

const HOST = `const { openSession } = await import('acp-host');
  const session = await openSession({ permissions: () => 'allow', ...JSON.parse(process.argv[1]) });
  console.log((await session.prompt('Go on.').result).outcome);`;

export function backgroundScenarios(agent: AgentName) {
  const servers = (lab: Lab) => lab.processes().filter((line) => line === SERVER);

  scenario(agent, 'A background command ends on close', async () => {
    await using lab = await startLab(agent);
    await using session = await open(lab, canAsk(agent) ? { permissions: () => 'allow' } : {});
    await play(lab, session, STEPS);
    expect(servers(lab)).not.toEqual([]);

    await session.close();
    expect(lab.processes()).toEqual([]);
  });

  scenario(agent, 'A background command ends when the host is killed', async () => {
    await using lab = await startLab(agent);
    lab.script(...STEPS);
    const permissions = canAsk(agent) ? undefined : 'all';
    const options = JSON.stringify({ agent, cwd: lab.cwd, env: lab.env, limits: PATIENT, permissions });
    const host = spawn(process.execPath, ['--input-type=module', '-e', HOST, options], {
      cwd: ROOT,
      env: lab.env,
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    onTestFinished(() => void host.kill('SIGKILL'));
    expect(String(await Promise.race([once(host.stdout, 'data'), once(host, 'exit')]))).toBe('completed\n');
    expect(servers(lab)).not.toEqual([]);

    host.kill('SIGKILL');
    await expect.poll(() => lab.processes()).toEqual([]);
  });
}
