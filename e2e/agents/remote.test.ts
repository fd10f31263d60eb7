import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { promisify } from 'node:util';
import { defineTool, openSession, overSsh } from 'acp-host';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { startSshd } from '../../test/isolated/remote/sshd.js';
import { type Lab, type Step, startLab, writeFiles } from './lab/index.js';
import { installCommand, MAIN } from './lab/installed.js';
import { begin, DONE, lastRequest, offeredTools, open, PATIENT, play } from './scenarios/harness.js';
import { WRITE } from './scenarios/policies.js';

describe('over SSH', () => {
  let box: Awaited<ReturnType<typeof startSshd>>;
  beforeAll(async () => {
    box = await startSshd();
    vi.stubEnv('PATH', box.path);
  });
  afterAll(async () => {
    vi.unstubAllEnvs();
    await box.stop();
  });

  const LONG_COMMAND = 'perl -e sleep';
  const callTool = [{ mcp: 'ping', server: 'host', input: {} }, DONE];
  /** OpenCode does not say which tool it calls, so no preset can approve a host tool for it. */
  const editsAndPing = async ({ subject }, { allowedBy }) =>
    subject.title === 'host_ping' || (await allowedBy('edits')) ? 'allow' : 'deny';

  test.each(['claude', 'opencode', 'qwen'] as const)(
    "%s is held to 'deny', resumes, edits, calls a host tool, and leaves nothing after a killed connection",
    async (agent) => {
      await using lab = await startLab(agent);
      const cwd = `${box.hidden}/${agent}`;
      box.run(`git init --quiet ${cwd}`);
      const write = { ...WRITE, write: `${cwd}/written.txt` };
      const run = vi.fn(() => 'The host says pong.');
      const there = { cwd, via: overSsh('box'), tools: { ping: defineTool({ description: 'Pings.', run }) } };

      await using denying = await open(lab, { ...there, permissions: 'deny' });
      const refused = await play(lab, denying, [write, DONE], { text: 'Remember the walrus.' });
      expect(refused.denials).toMatchObject([{ toolKind: 'edit' }]);
      const { denials } = await play(lab, denying, [{ run: 'touch touched.txt' }, DONE]);
      if (agent === 'opencode') expect(offeredTools(lab)).not.toContain('bash');
      else expect(denials).toMatchObject([{ toolKind: 'execute' }]);
      await denying.close();
      expect([box.run(`ls ${cwd}`), box.processes()]).toEqual(['', []]);

      const permissions = agent === 'opencode' ? editsAndPing : 'edits';
      await using session = await open(lab, {
        ...there,
        permissions,
        allowCommands: [LONG_COMMAND],
        resume: denying.binding,
      });
      const edited = await play(lab, session, [write, DONE]);
      expect(edited).toMatchObject({ outcome: 'completed', denials: [] });
      expect(edited.warnings).toContainEqual(expect.objectContaining({ code: 'links_unresolved' }));
      expect(lastRequest(lab)).toContain('Remember the walrus.');
      expect([box.run(`cat ${cwd}/written.txt`), existsSync(cwd)]).toEqual(['Hello\n', false]);

      await play(lab, session, callTool);
      expect(run).toHaveBeenCalledOnce();
      expect(lastRequest(lab)).toContain('The host says pong.');

      const { ended } = begin(lab, session, [{ run: LONG_COMMAND }, DONE]);
      const lost = expect(ended).rejects.toMatchObject({ outcome: 'unknown' });
      await expect.poll(box.processes, { interval: 500 }).toContain(LONG_COMMAND);
      box.killClient();
      await lost;
      await expect.poll(box.processes, { interval: 500 }).toEqual([]);
    },
  );

  test("through `serve --sandbox` there, the client's policy decides and the sandbox holds", async () => {
    await using lab = await startLab('claude');
    const cwd = `${box.hidden}/served`;
    box.run(`git init --quiet ${cwd}`);
    writeFiles(lab.home, { '.config/acp-host/config.json': { permissions: 'all' } });
    const there = ['--ssh', 'box', '--command', `${installCommand(lab)} serve --agent claude --sandbox`, '--cwd', cwd];
    async function run(permissions: string, ...steps: Step[]) {
      lab.script(...steps, DONE);
      const args = [MAIN, 'run', ...there, '--permissions', permissions, '--format', 'json', 'Go on.'];
      const { stdout } = await promisify(execFile)(process.execPath, args, { env: { PATH: box.path, HOME: lab.root } });
      return JSON.parse(stdout.trim().split('\n').at(-1));
    }
    const touch = { run: `touch ${box.hidden}/outside.txt; touch inside.txt` };

    const edited = await run('edits', { ...WRITE, write: `${cwd}/written.txt` }, touch);
    expect(edited).toMatchObject({ outcome: 'completed', text: 'Done.', denials: [{ toolKind: 'execute' }] });
    expect(box.run(`ls ${cwd}`)).toBe('written.txt\n');
    await run('all', touch);
    expect(box.run(`ls ${cwd}`)).toBe('inside.txt\nwritten.txt\n');
    expect(box.run(`ls ${box.hidden}`)).not.toContain('outside.txt');
    await expect.poll(box.processes, { interval: 500 }).toEqual([]);
  });
});

/** Starts `qwen serve`, and returns its address once it listens. */
async function serveQwen({ cwd, env }: Lab, token: string): Promise<string> {
  const args = ['serve', '--hostname', '127.0.0.1', '--port', '0'];
  const server = spawn('qwen', args, { cwd, env: { ...env, QWEN_SERVER_TOKEN: token }, detached: true });
  const closed = once(server, 'close');
  onTestFinished(async () => {
    process.kill(-server.pid, 'SIGTERM');
    await closed;
  });
  let said = '';
  for (const stream of [server.stdout, server.stderr]) stream.on('data', (text) => (said += text));
  await expect.poll(() => said).toMatch(/listening on http:\/\/127\.0\.0\.1:\d+/);
  const [, host] = /listening on http:\/\/(127\.0\.0\.1:\d+)/.exec(said);
  // It listens before it takes WebSockets. A plain request is answered only once it has fully started.
  await (await fetch(`http://${host}/acp`, { headers: { Authorization: `Bearer ${token}` } })).text();
  return `ws://${host}/acp`;
}

test('over a WebSocket, `qwen serve` takes a turn with an approval, and a cancel', async () => {
  const lab = await startLab('qwen');
  onTestFinished(lab.close);
  const url = await serveQwen(lab, 'dummy-token');
  const permissions = vi.fn(() => 'allow' as const);
  const options = { cwd: lab.cwd, permissions, limits: PATIENT, config: { mode: 'default' } };
  await expect(openSession({ ...options, agent: { url } })).rejects.toMatchObject({ code: 'remote_access_refused' });

  const headers = { Authorization: 'Bearer dummy-token' };
  await using session = await openSession({ ...options, agent: { url, headers } });
  expect(await play(lab, session, [WRITE, DONE])).toMatchObject({ outcome: 'completed', text: 'Done.' });
  expect(permissions).toHaveBeenCalledOnce();
  expect(lab.files()).toEqual({ 'written.txt': 'Hello\n' });

  const { turn, stream, ended } = begin(lab, session, [{ stall: true }]);
  await expect.poll(() => stream('assistant_text')).not.toBe('');
  await turn.cancel();
  expect(await ended).toMatchObject({ outcome: 'canceled' });
});
