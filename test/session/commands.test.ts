import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { openSession } from 'acp-host';
import { scriptedAgentCommand } from 'acp-host/testing';
import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { living } from '../process/processes.js';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { agentFrom, open } from './helpers.js';

const idle = (options = {}) => open(scriptedAgentCommand([{ say: 'Done.' }]), { permissions: 'all', ...options });
/** Adds each prompt to a file, and so passes a check that counts them. */
const counting = () =>
  agentFrom(async () => {
    const { appendFileSync } = process.getBuiltinModule('node:fs');
    return (turn) => {
      appendFileSync(`${turn.cwd}/prompts`, `${JSON.stringify(turn.text)}\n`);
      return turn.say(turn.text.includes('JSON') ? '{"done":true}' : 'Done.');
    };
  });
const onTry = (count) => `echo "Tried $(wc -l <prompts)"; [ $(wc -l <prompts) -ge ${count} ]`;
const promptsIn = (cwd) => readFileSync(join(cwd, 'prompts'), 'utf8').trim().split('\n');

describe('exec', () => {
  test('takes a shell line or literal words, in the agent’s folder and with its variables', async () => {
    const { session, cwd } = await idle({ env: { OWN: 'own' } });
    expect(await session.exec('pwd; echo $OWN >&2; cat; exit 3')).toEqual({
      exitCode: 3,
      output: `${cwd}\nown\n`,
      truncated: false,
      timedOut: false,
    });
    expect((await session.exec(['printf', '%s|', '$OWN; a', "'", ''])).output).toBe("$OWN; a|'||");
    expect((await session.exec(['missing-program'])).exitCode).toBe(127);
    expect((await session.exec('kill -9 $$')).exitCode).toBe(137);
    for (const wrong of ['', [], 7, 'a\0']) await expect(session.exec(wrong)).rejects.toThrow(/command/);
  });

  test('keeps the end of a long output', async () => {
    const { output, truncated } = await (await idle()).session.exec('seq 1000000');
    expect([output.length, output.slice(-8), truncated]).toEqual([2 ** 20, '1000000\n', true]);
  });

  test('its processes end with it, at its timeout, and with the session', async () => {
    const { session, cwd } = await idle();
    const left = await session.exec('setsid sleep 600 >/dev/null 2>&1 & echo $!');
    expect(living(Number(left.output))).toEqual([]);
    expect(await session.exec('sleep 600', { timeoutMs: 50 })).toMatchObject({ exitCode: 124, timedOut: true });

    const cut = session.exec('echo $$ >pid.new; mv pid.new pid; sleep 600').catch((error) => error);
    await expect.poll(() => existsSync(join(cwd, 'pid'))).toBe(true);
    await session.close();
    expect([(await cut).code, living(Number(readFileSync(join(cwd, 'pid'), 'utf8')))]).toEqual(['session_closed', []]);
    await expect(session.exec('true')).rejects.toMatchObject({ code: 'session_closed' });
  });

  test('goes through a wrapper, and is refused on a connection of the caller’s', async () => {
    const via = ({ command, args }) => ({ command: 'env', args: ['WRAPPED=yes', command, ...args] });
    await using wrapped = await openSession({ agent: scriptedAgentCommand([]), via, cwd: temporaryFolder() });
    expect((await wrapped.exec('echo $WRAPPED')).output).toBe('yes\n');
    const { session } = await open([]);
    await expect(session.exec('true')).rejects.toMatchObject({ code: 'invalid_options' });
    expect(() => session.prompt('Go', { verify: 'true' })).toThrow(/verify cannot be used/);
  });
});

describe('verify', () => {
  test('shows the agent the failure, within the one turn, until the check passes', async () => {
    const { session, cwd } = await open(counting(), { permissions: 'all' });
    const turn = session.prompt('Go', { verify: onTry(2), trackChanges: true });
    const types = [];
    for await (const { type } of turn) if (type.startsWith('turn.')) types.push(type);
    expect(types).toEqual(['turn.started', 'turn.completed']);
    expect(await turn.result).toMatchObject({
      outcome: 'completed',
      verification: { exitCode: 0, output: 'Tried 2\n', attempts: 2 },
      changes: [{ path: 'prompts' }],
    });
    expect((await turn.result).warnings).toContainEqual({
      code: 'verification_retried',
      message: expect.stringContaining('on try 1, with exit code 1'),
    });
    expect(promptsIn(cwd)[1]).toMatch(/exit code 1.*Tried 1/);
  });

  test.for([
    [undefined, 3],
    [0, 1],
  ])('with verifyRetries: %s, a check that keeps failing fails the turn', async ([verifyRetries, attempts]) => {
    const { session, cwd } = await open(counting(), { permissions: 'all' });
    expect(await session.prompt('Go', { verify: ['false'], verifyRetries }).result).toMatchObject({
      outcome: 'failed',
      error: { code: 'verification_failed' },
      verification: { exitCode: 1, attempts },
    });
    expect(promptsIn(cwd)).toHaveLength(attempts);
  });

  test('works with output, which only a verified turn has', async () => {
    const { session } = await open(counting(), { permissions: 'all' });
    const options = { output: z.object({ done: z.boolean() }), outputRetries: 0 };
    expect((await session.prompt('Go', { ...options, verify: onTry(2) }).result).output).toEqual({ done: true });
    expect(await session.prompt('Go', { ...options, verify: 'false' }).result).not.toHaveProperty('output');
  });

  test('does not run after a failure, and a cancel or the deadline ends it', async () => {
    const failing = await open(scriptedAgentCommand([{ fail: {} }]), { permissions: 'all' });
    expect(await failing.session.prompt('Go', { verify: 'true' }).result).not.toHaveProperty('verification');

    const { session, cwd } = await idle();
    const turn = session.prompt('Go', { verify: 'touch began; sleep 600' });
    const { result } = turn;
    await expect.poll(() => existsSync(join(cwd, 'began'))).toBe(true);
    await turn.cancel();
    expect((await result).outcome).toBe('canceled');
    expect((await session.prompt('Go', { verify: 'sleep 600', timeoutMs: 300 }).result).outcome).toBe('expired');
  });
});
