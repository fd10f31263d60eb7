import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { describe, expect, test } from 'vitest';
import {
  DETACHED,
  eventually,
  goneWithinFiveSeconds,
  liveProcesses,
  living,
  STUBBORN,
  untilGone,
} from './processes.js';

/** Any platform but Linux makes the host and its guardian list processes with `ps`. */
function startHost({ onTestFinished }, platform = process.platform) {
  const fixture = join(import.meta.dirname, 'fixtures/host.mjs');
  const child = spawn(process.execPath, [fixture, platform], {
    detached: true,
    env: { PATH: process.env.PATH, NODE_OPTIONS: '--no-deprecation' },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  const answers = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  return {
    child,
    async call(...command) {
      child.stdin.write(`${JSON.stringify(command)}\n`);
      return JSON.parse((await answers.next()).value ?? 'null');
    },
    guardians: () =>
      liveProcesses()
        .filter(({ parent, command }) => parent === child.pid && command.includes('acp-host-guardian'))
        .map(({ pid }) => pid),
  };
}

const DEATHS = {
  SIGKILL: (host) => host.child.kill('SIGKILL'),
  SIGTERM: (host) => host.child.kill('SIGTERM'),
  'Ctrl-C': (host) => process.kill(-host.child.pid, 'SIGINT'),
  'process.exit()': (host) => host.call('exit'),
};

describe.concurrent('the guardian', () => {
  test.for(Object.keys(DEATHS))('ends every tree, then itself, when the host dies of %s', async (death, context) => {
    const host = startHost(context);
    const first = await host.call('spawn', DETACHED);
    const second = await host.call('spawn', STUBBORN);
    const pids = [first.leader, Number(first.line), second.leader, ...host.guardians()];
    expect(living(...pids)).toHaveLength(4);
    await DEATHS[death](host);
    await goneWithinFiveSeconds(...pids.slice(0, 3));
    await untilGone(...pids);
  });

  test.for(['linux', 'darwin'].filter((platform) => platform === 'darwin' || process.platform === 'linux'))(
    'ends a descendant that only the host saw before it was orphaned, with the reader for %s',
    async (platform, context) => {
      const host = startHost(context, platform);
      const { leader, line } = await host.call('spawn', `${DETACHED} & wait`);
      await host.call('twoScans');
      host.child.kill('SIGSTOP');
      process.kill(-leader, 'SIGKILL');
      host.child.kill('SIGKILL');
      await untilGone(Number(line));
    },
  );

  test("spares what 'leave' spares", async (context) => {
    const host = startHost(context);
    const { leader, line } = await host.call('spawn', DETACHED, { descendants: 'leave' });
    const guardians = host.guardians();
    host.child.kill('SIGKILL');
    await untilGone(leader, ...guardians);
    expect(living(Number(line))).toHaveLength(1);
    process.kill(Number(line), 'SIGKILL');
  });

  test('removes the private folders of a killed host, but not a path that the host has given up', async (context) => {
    const parent = mkdtempSync(join(tmpdir(), 'acp-host-guardian-'));
    context.onTestFinished(() => rmSync(parent, { recursive: true }));
    const [held, givenUp] = [join(parent, 'held'), join(parent, 'given-up')];
    const host = startHost(context);
    await host.call('writeFolder', held);
    await host.call('writeFolder', givenUp);
    await host.call('removeFolder', givenUp);
    mkdirSync(givenUp);
    expect([held, join(held, 'rules.json')].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);

    const guardians = host.guardians();
    host.child.kill('SIGKILL');
    await untilGone(...guardians);
    expect([held, givenUp].map(existsSync)).toEqual([false, true]);
  });

  test('keeps its source off its command line', async (context) => {
    const host = startHost(context);
    await host.call('spawn', 'echo; cat');
    const [guardian] = host.guardians();
    const { command } = liveProcesses().find(({ pid }) => pid === guardian);
    expect(command.length - process.execPath.length).toBeLessThan(200);
  });

  test('is replaced when it dies, and its successor knows the trees', async (context) => {
    const host = startHost(context);
    const { leader } = await host.call('spawn', 'echo; exec sleep 40');
    const [first] = host.guardians();
    process.kill(first, 'SIGKILL');
    await eventually(() => expect(host.guardians().filter((pid) => pid !== first)).toHaveLength(1));
    await host.call('ping');
    host.child.kill('SIGKILL');
    await untilGone(leader);
  });

  test('runs only while there are trees', async (context) => {
    const host = startHost(context);
    await host.call('ping');
    expect(host.guardians()).toEqual([]);
    await host.call('spawn', 'echo; cat');
    const guardians = host.guardians();
    expect(guardians).toHaveLength(1);
    await host.call('stop');
    await untilGone(...guardians);
    await host.call('spawn', 'echo; cat');
    await eventually(() => expect(host.guardians()).toHaveLength(1));
  });

  test.runIf(process.platform === 'linux')("does not get the host's NODE_OPTIONS", async (context) => {
    const host = startHost(context);
    await host.call('spawn', 'echo; cat');
    expect(readFileSync(`/proc/${host.guardians()[0]}/environ`, 'utf8')).not.toContain('NODE_OPTIONS');
  });

  test('neither keeps the host alive nor holds its output, even while it cannot exit', async (context) => {
    const host = startHost(context);
    await host.call('spawn', 'echo; cat');
    const [guardian] = host.guardians();
    process.kill(guardian, 'SIGSTOP');
    try {
      expect(await host.call('stop')).toBe('stopped');
      host.child.stdin.end();
      await eventually(() => expect([host.child.exitCode, host.child.stdout.closed]).toEqual([0, true]));
    } finally {
      process.kill(guardian, 'SIGCONT');
    }
    await untilGone(guardian);
  });

  test('leaves alone a process that has a known PID but another start time', async () => {
    const stranger = spawn('sleep', ['40'], { detached: true });
    const guardian = spawn(process.execPath, [join(import.meta.dirname, '../../dist/provider/guardian.js')]);
    const identities = [[stranger.pid, 'earlier']];
    const record = { descendants: 'end', members: identities, groups: identities };
    guardian.stdin.end(`${JSON.stringify({ id: 1, guarded: { family: record } })}\n{"id":2,"rec`);
    expect(await once(guardian, 'exit')).toEqual([0, null]);
    expect(living(stranger.pid)).toEqual([stranger.pid]);
    stranger.kill();
  });
});

describe.concurrent('listing processes', () => {
  test('a stop finds and ends a detached descendant through ps', async (context) => {
    const host = startHost(context, 'darwin');
    const { leader, line } = await host.call('spawn', DETACHED);
    expect(await host.call('stop')).toBe('stopped');
    expect(living(leader, Number(line))).toEqual([]);
  });

  test.runIf(process.platform === 'linux')('a stop that cannot scan ends the leader, yet fails', async (context) => {
    const host = startHost(context);
    const { leader } = await host.call('spawn', STUBBORN, { shutdownTimeoutMs: 200 });
    expect(await host.call('stopWithoutDescriptors')).toBe('process_cleanup_failed');
    await untilGone(leader);
    expect(await host.call('stop')).toBe('stopped');
  });
});
