import { expect, test } from 'vitest';
import { agentFrom, writeFiles } from '../session/helpers.js';
import { agentFlags, machine } from './command.js';

const url = 'http://127.0.0.1:9/';
const sh = expect.stringMatching(/^\/.*sh$/);

/** The servers that the agent gets from these files. */
async function serversOf(files, flags = [], variables = {}) {
  const { run, cwd } = machine(variables);
  const agent = agentFrom(() => ({
    initialize: { agentCapabilities: { mcpCapabilities: { http: true, sse: true } } },
    turns: [(turn) => turn.say(JSON.stringify(turn.mcpServers))],
  }));
  for (const [name, content] of Object.entries(files))
    writeFiles(cwd, { [name]: typeof content === 'string' ? content : JSON.stringify(content) });
  const configs = Object.keys(files).flatMap((name) => ['--mcp-config', name]);
  const { status, stdout, stderr } = await run(['run', ...agentFlags(agent), ...configs, ...flags, 'Go']);
  expect(status, stderr).toBe(0);
  return { servers: JSON.parse(stdout), stderr, cwd };
}

test('the files of the common editors and agents add up', async () => {
  const { servers, stderr } = await serversOf({
    vscode: `// Mine
      { "inputs": [], "servers": { /* local */
        "vscode": { "type": "stdio", "command": "sh", "args": [80,], "env": { "ID": 1234567890123456789, "NO": null }, },
      }, }`,
    settings: { mcp: { servers: { settings: { type: 'sse', url } } } },
    gemini: { mcp: { excluded: ['off'] }, mcpServers: { gemini: { httpUrl: url }, off: { command: 'missing' } } },
    cline: { mcpServers: { cline: { type: 'streamableHttp', url, autoApprove: [] }, off: { disabled: true, url: 1 } } },
    windsurf: { mcpServers: { windsurf: { serverUrl: url } } },
    opencode: {
      mcp: { opencode: { type: 'local', command: ['sh', '-e'], environment: { A: 'b' } }, off: { enabled: false } },
    },
    zed: { context_servers: { zed: { command: { path: 'sh', args: ['-u'] }, settings: {} } } },
  });
  expect(servers).toEqual([
    { name: 'vscode', command: sh, args: ['80'], env: [{ name: 'ID', value: '1234567890123456789' }] },
    { name: 'settings', type: 'sse', url, headers: [] },
    ...['gemini', 'cline', 'windsurf'].map((name) => ({ name, type: 'http', url, headers: [] })),
    { name: 'opencode', command: sh, args: ['-e'], env: [{ name: 'A', value: 'b' }] },
    { name: 'zed', command: sh, args: ['-u'], env: [] },
  ]);
  expect(stderr).not.toMatch(/Warning: (vscode|settings|gemini|cline|windsurf|opencode|zed)/);
});

test('of two servers with one name the later is kept, with a warning', async () => {
  const { servers, stderr } = await serversOf({
    one: { mcpServers: { same: { command: 'sh' } } },
    two: { mcpServers: { same: { url } } },
  });
  expect(servers).toMatchObject([{ url }]);
  expect(stderr).toContain('two: the server "same" replaces');
});

const braced = (name: string) => `$\{${name}}`;

test('variables are expanded and named, and an unset one stays, with a warning', async () => {
  const args = [braced('TOKEN'), braced('env:TOKEN'), '{env:TOKEN}', '$TOKEN', braced('NONE:-x'), 'pa$TOKEN'];
  const mcpServers = {
    local: { command: 'sh', args: [...args, braced('workspaceFolder'), braced('input:key')] },
    web: { url: braced(`BASE:-${url}`), headers: { Authorization: `Bearer ${braced('TOKEN')}` } },
  };
  const { servers, stderr, cwd } = await serversOf({ file: { mcpServers } }, [], { TOKEN: 's3$&' });
  expect(servers).toMatchObject([
    { args: ['s3$&', 's3$&', 's3$&', 's3$&', 'x', 'pa$TOKEN', cwd, braced('input:key')] },
    { url, headers: [{ value: 'Bearer s3$&' }] },
  ]);
  expect(stderr).toMatch(/"local" uses TOKEN, workspaceFolder.*Warning: .*input:key.*"web" uses TOKEN/s);
  expect(stderr).not.toContain('s3');
});

test('a file cannot fetch a variable that --clean-env keeps from the agent', async () => {
  const file = { mcpServers: { local: { command: 'sh', args: [braced('TOKEN'), braced('LANG')] } } };
  const { servers, stderr } = await serversOf({ file }, ['--clean-env'], { TOKEN: 'secret', LANG: 'C' });
  expect(servers[0].args).toEqual([braced('TOKEN'), 'C']);
  expect(stderr).toContain("not set in the agent's environment");
});

test('a default may be another variable', async () => {
  const file = { mcpServers: { local: { command: 'sh', args: [braced(`NONE:-${braced('BASE')}/data`)] } } };
  expect((await serversOf({ file }, [], { BASE: '/srv' })).servers[0].args).toEqual(['/srv/data']);
});
