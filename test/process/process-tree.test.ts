import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { shellTree, twoScans } from './fixtures/tree.mjs';
import { DETACHED, goneWithinFiveSeconds, living, printedPid, STUBBORN, untilGone } from './processes.js';

const LONGER_THAN_THE_TEST = 600_000;

describe('starting', () => {
  test.each([
    ['ENOENT', { executable: '/no/such/program' }],
    ['ENOENT', { cwd: '/no/such/folder' }],
    ['EACCES', { executable: import.meta.filename }],
  ])('a program that cannot start rejects with %s', async (code, options) => {
    await expect(shellTree('', options)).rejects.toMatchObject({ code });
  });

  test('arguments reach the program untouched by a shell', async () => {
    const tree = await shellTree('', { executable: '/bin/echo', args: ['$HOME; *'] });
    expect(await text(tree.stdout)).toBe('$HOME; *\n');
    await tree.stop();
  });

  test('the program gets the given variables only, not even the one that Node passes on by itself', async () => {
    const before = process.env.NODE_V8_COVERAGE;
    process.env.NODE_V8_COVERAGE ??= '/unused';
    const starting = shellTree('', { executable: '/usr/bin/env', args: [], env: Object.freeze({ ONLY: 'this' }) });
    if (before === undefined) delete process.env.NODE_V8_COVERAGE;
    const tree = await starting;
    expect(await text(tree.stdout)).toBe('ONLY=this\n');
    await tree.stop();
  });
});

describe.concurrent('stopping', () => {
  test('a program that exits at the end of stdin gets no signal, and no phase is waited out', async () => {
    const tree = await shellTree('cat', { graceMs: LONGER_THAN_THE_TEST, shutdownTimeoutMs: LONGER_THAN_THE_TEST });
    const stopping = tree.stop();
    expect(tree.stop()).toBe(stopping);
    await stopping;
    await tree.stop();
    expect(await tree.exited).toEqual({ exitCode: 0 });
    expect([tree.stdin.destroyed, tree.stdout.destroyed, tree.stderr.destroyed]).toEqual([true, true, true]);
  });

  test('a wrapper and its child that ignores the end of stdin are both ended', async () => {
    const tree = await shellTree('sleep 40 & echo $!; wait');
    const child = await printedPid(tree);
    expect(living(tree.pid, child)).toHaveLength(2);
    await tree.stop();
    expect(living(tree.pid, child)).toEqual([]);
    expect(await tree.exited).toEqual({ signal: 'SIGTERM' });
  });

  test('SIGTERM is sent once, and SIGKILL follows', async () => {
    const tree = await shellTree('trap "echo term" TERM; echo $$; for i in 1 2 3 4; do sleep 10 & wait; done');
    let output = '';
    tree.stdout.on('data', (chunk) => {
      output += chunk;
    });
    await once(tree.stdout, 'data');
    await tree.stop();
    expect(output).toBe(`${tree.pid}\nterm\n`);
    expect(await tree.exited).toEqual({ signal: 'SIGKILL' });
  });

  test('a descendant in its own session that ignores SIGTERM is ended, though its parent exits first', async () => {
    const tree = await shellTree(`${DETACHED} & cat`);
    const descendant = await printedPid(tree);
    await tree.stop();
    expect(living(descendant)).toEqual([]);
  });

  test("an orphan in a descendant's group is ended", async () => {
    const tree = await shellTree(`"$NODE" detach.mjs 'echo $(sleep 40 >/dev/null 2>&1 & echo $!); exec sleep 40'`);
    const orphan = await printedPid(tree);
    expect(living(orphan)).toEqual([orphan]);
    await tree.stop();
    expect(living(orphan)).toEqual([]);
  });

  test('a reader that keeps pausing does not hold up the stop', async () => {
    const tree = await shellTree('cat; head -c 2000000 /dev/zero', { graceMs: LONGER_THAN_THE_TEST });
    let bytes = 0;
    tree.stdout.on('data', (chunk) => {
      bytes += chunk.length;
      tree.stdout.pause();
    });
    await tree.stop();
    expect(bytes).toBe(2_000_000);
  });

  test("'leave' ends the group, and spares a detached descendant even though it holds the pipes", async () => {
    const tree = await shellTree(DETACHED, { descendants: 'leave' });
    const descendant = await printedPid(tree);
    await tree.stop();
    expect(living(tree.pid, descendant)).toEqual([descendant]);
    expect(tree.stdout.destroyed).toBe(true);
    process.kill(descendant, 'SIGKILL');
  });

  test("another tree and the host's own children are untouched", async () => {
    const bystander = spawn('sleep', ['40']);
    const [tree, other] = await Promise.all([shellTree(STUBBORN), shellTree('cat')]);
    await printedPid(tree);
    await tree.stop();
    expect(living(bystander.pid, other.pid)).toHaveLength(2);
    bystander.kill();
    await other.stop();
  });
});

describe.concurrent('when the leader exits by itself', () => {
  test('the rest of its group is ended without a stop', async () => {
    const tree = await shellTree('sleep 40 >/dev/null 2>&1 & echo $!; exit 3');
    const child = await printedPid(tree);
    expect(await tree.exited).toEqual({ exitCode: 3 });
    await untilGone(child);
    await tree.stop();
  });

  test('after a crash, a detached descendant is ended however long the shutdown timeout is', async () => {
    const tree = await shellTree(`${DETACHED} & wait`, { shutdownTimeoutMs: LONGER_THAN_THE_TEST });
    const descendant = await printedPid(tree);
    await twoScans();
    process.kill(-tree.pid, 'SIGKILL');
    expect(await tree.exited).toEqual({ signal: 'SIGKILL' });
    await goneWithinFiveSeconds(descendant);
    await tree.stop();
  });

  test('unread output is kept, and a late write does not crash the host', async () => {
    const tree = await shellTree('echo answer; echo reason >&2; exit 1');
    await tree.exited;
    await new Promise((resolve) => tree.stdin.write('late', resolve));
    await new Promise(setImmediate);
    expect([await text(tree.stdout), await text(tree.stderr)]).toEqual(['answer\n', 'reason\n']);
    await tree.stop();
  });
});

test('a stop fails while an escaped process holds the pipes, and succeeds when retried after it is gone', async () => {
  // The go-between lives for a few milliseconds, but a scan may still catch it.
  for (let attempt = 0; attempt < 10; attempt++) {
    const tree = await shellTree(`exec "$NODE" detach.mjs '${STUBBORN}' --orphan`, { shutdownTimeoutMs: 200 });
    const [escaped] = await Promise.all([printedPid(tree), tree.exited]);
    const error = await tree.stop().catch((reason) => reason);
    if (!error) continue;
    expect(error).toMatchObject({ code: 'process_cleanup_failed', message: expect.stringContaining('still holds') });
    process.kill(escaped, 'SIGKILL');
    await untilGone(escaped);
    await tree.stop();
    return;
  }
  expect.unreachable('No stop failed.');
});
