import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, mkdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { openSession } from 'acp-host';
import { defineAgent } from 'acp-host/agents';
import { onTestFinished } from 'vitest';
import { writeFiles } from '../../session/helpers.js';
import { temporaryFolder } from '../../testing/temporary-folder.js';

export const SECRET = 'dummy-secret-4711';

/** A user's machine in a folder: a HOME with a secret, a project in it, and an agent beside it. */
export function createLab(description = {}) {
  const root = temporaryFolder();
  const home = writeFiles(join(root, 'home'), { '.ssh/key': SECRET, 'other-project/notes': SECRET });
  const cwd = writeFiles(join(home, 'project'), { 'a.txt': 'a' });
  const script = join(root, 'shell-agent.mjs');
  copyFileSync(join(import.meta.dirname, 'shell-agent.mjs'), script);
  mkdirSync(join(root, 'outside'));
  const agent = defineAgent({ name: 'shell', command: process.execPath, args: [script], ...description });
  const env = {
    HOME: home,
    PATH: `${dirname(process.execPath)}:/usr/bin:/bin`,
    XDG_CONFIG_HOME: undefined,
    XDG_STATE_HOME: undefined,
  };

  async function open(options = {}) {
    const late = [];
    const session = await openSession({
      agent,
      cwd,
      permissions: 'all',
      sandbox: true,
      onDiagnostic: (seen) => seen.kind === 'sandbox' && late.push(seen),
      ...options,
      env: { ...env, ...options.env },
    });
    onTestFinished(() => session.close());
    async function run(text) {
      const result = await session.prompt(typeof text === 'string' ? text : JSON.stringify(text)).result;
      return { ...JSON.parse(result.text), warnings: result.warnings };
    }
    const succeeds = async (script) => (await run(script)).status === 0;
    return { session, run, succeeds, late, output: async (script) => (await run(script)).output };
  }

  const git = (folder, ...args) =>
    execFileSync('git', ['-c', 'user.name=Lab', '-c', 'user.email=lab@example.invalid', ...args], {
      cwd: folder,
      env,
      encoding: 'utf8',
      stdio: 'pipe',
    });
  function makeRepository(folder = cwd) {
    git(folder, 'init', '-q');
    git(folder, 'add', '-A');
    git(folder, 'commit', '-qm', 'Start');
  }
  return { root, home, cwd, outside: join(root, 'outside'), agent, env, open, git, makeRepository };
}

/** A server that answers "served" unless `respond` is given, and keeps each request. */
export async function serve({
  host = '127.0.0.1',
  respond = (_request, response) => response.end('served'),
  create = createServer,
} = {}) {
  const requests = [];
  const server = create((request, response) => {
    requests.push({ url: request.url, headers: request.headers });
    respond(request, response);
  });
  await once(server.listen(0, host), 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return { port: server.address().port, requests, server };
}

export const codes = ({ warnings }) => warnings.map(({ code }) => code);
export const CURL = 'curl --silent --fail --max-time 10';

/** A shell line with which the agent calls a tool of the host's. */
export const callHostTool = (name, input) => `node -e '
  const [{ url, headers }] = JSON.parse(process.env.MCP_SERVERS);
  const accept = { accept: "application/json, text/event-stream", "content-type": "application/json" };
  fetch(url, {
    method: "POST",
    headers: { ...accept, ...Object.fromEntries(headers.map(({ name, value }) => [name, value])) },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: ${JSON.stringify({ name, arguments: input })} }),
  }).then((response) => response.text()).then(console.log)'`;
