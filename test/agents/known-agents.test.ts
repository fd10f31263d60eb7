import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { findKnownAgent, knownAgents } from 'acp-host/agents';
import { afterEach, expect, test, vi } from 'vitest';
import { writeFiles } from '../session/helpers.js';
import { temporaryFolder } from '../testing/temporary-folder.js';

afterEach(() => void vi.unstubAllEnvs());

const askingEnv = (name, env = {}, mayApproveCommands = true) =>
  findKnownAgent(name).asking.env({ env, mayApproveCommands });
const opencodeConfig = (...launch) => JSON.parse(askingEnv('opencode', ...launch).OPENCODE_CONFIG_CONTENT);

test.each(knownAgents)('$name is found by its name and by its registry ID', (agent) => {
  expect(findKnownAgent(agent.name)).toBe(agent);
  expect(findKnownAgent(agent.registryId)).toBe(agent);
});

test.each(['', 'Codex', 'constructor', 'goose'])('%j is not a known agent', (name) => {
  expect(findKnownAgent(name)).toBeUndefined();
});

test('the value that an asking mode selects is one of its safe values', () => {
  const settings = knownAgents.flatMap(({ asking }) => asking.settings ?? []);
  expect(settings).not.toEqual([]);
  for (const { value, safeValues } of settings) expect(safeValues).toContain(value);
});

test("OpenCode's rules go after the caller's own configuration, which is kept", () => {
  const own = { model: 'a/b', agent: { build: { steps: 3, permission: { 'edit*': 'allow', '*': 'allow' } } } };
  const config = opencodeConfig({ OPENCODE_CONFIG_CONTENT: JSON.stringify(own) });

  expect(config).toMatchObject({ model: 'a/b', agent: { build: { steps: 3, permission: { 'edit*': 'ask' } } } });
  expect(Object.keys(config.agent.build.permission)[0]).toBe('*');
});

test('OpenCode has no shell under a policy that approves no command', () => {
  expect(opencodeConfig({}, true).agent.build.permission['bash*']).toBe('ask');
  expect(opencodeConfig({}, false).agent.build.permission['bash*']).toBe('deny');
});

test('an OpenCode configuration that cannot be extended is refused without being quoted', () => {
  expect(() => opencodeConfig({ OPENCODE_CONFIG_CONTENT: 'secret' })).toThrow(
    expect.objectContaining({ code: 'invalid_options', message: expect.not.stringContaining('secret') }),
  );
});

test("with no session, Qwen's rules go to a file in the user's cache", () => {
  vi.stubEnv('XDG_CACHE_HOME', temporaryFolder());
  const rules = JSON.parse(readFileSync(askingEnv('qwen').QWEN_CODE_SYSTEM_DEFAULTS_PATH, 'utf8'));
  expect(rules.permissions.ask).toContain('Edit');
});

test('with no session, the path of a defaults file for Qwen that is not on this machine is kept', () => {
  const env = { QWEN_CODE_SYSTEM_DEFAULTS_PATH: '/etc/mine.json' };
  expect(askingEnv('qwen', env)).toEqual(env);
});

test.each([
  ['QWEN_CODE_SYSTEM_DEFAULTS_PATH', 'system-defaults.json'],
  ['QWEN_CODE_SYSTEM_SETTINGS_PATH', 'settings.json'],
])("Qwen's rules are added to the defaults that %s leads to", (variable, name) => {
  vi.stubEnv('XDG_CACHE_HOME', temporaryFolder());
  const defaults =
    '\uFEFF// Ours\r\n{ "ui": { "theme": "x" }, "permissions": { "deny": ["Read"], "ask": ["web_fetch"] } }';
  const folder = writeFiles(temporaryFolder(), { 'system-defaults.json': defaults });
  const env = { [variable]: join(folder, name) };

  expect(JSON.parse(readFileSync(askingEnv('qwen', env).QWEN_CODE_SYSTEM_DEFAULTS_PATH, 'utf8'))).toEqual({
    ui: { theme: 'x' },
    permissions: { deny: ['Read'], ask: expect.arrayContaining(['web_fetch', 'Edit']) },
  });
  writeFiles(folder, { 'system-defaults.json': '{ "permissions": ' });
  expect(() => askingEnv('qwen', env)).toThrow('system-defaults.json');
});

test("OpenCode's rules repeat the denials of the user and the project, and none of their allowances", () => {
  const HOME = writeFiles(temporaryFolder(), {
    '.config/opencode/opencode.jsonc':
      '{ /* Mine */ "permission": { "bash": { "git *": "deny", "git log": "allow" } }, }',
    'project/opencode.json': JSON.stringify({ tools: { write: false }, permission: { 'tracker*': 'deny' } }),
  });
  const env = findKnownAgent('opencode').asking.env({
    env: { HOME },
    cwd: join(HOME, 'project'),
    mayApproveCommands: true,
  });

  expect(JSON.parse(env.OPENCODE_CONFIG_CONTENT).agent.build.permission).toMatchObject({
    'bash *': { '*': 'ask', 'git *': 'deny', 'git log': 'ask' },
    'edit *': { '*': 'deny' },
    'tracker*_* *': 'deny',
  });
});
