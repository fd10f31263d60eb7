import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { ModelService } from '../sandbox/needs.js';
import { systemError } from './failures.js';
import { mcpTool, textAt, valueAt } from './fields.js';
import type { KnownAgent } from './known-agent.js';
import { cloudVariables } from './model-variables.js';
import { type Environment, servicesAt, sharedSkills } from './sandbox-needs.js';
import { parseJsonVariable } from './settings-file.js';

const KEY_VARIABLES = ['CODEX_API_KEY', 'OPENAI_API_KEY'];

export const codex: KnownAgent = {
  name: 'codex',
  title: 'Codex',
  registryId: 'codex-acp',
  command: 'codex-acp',
  args: [],
  install: 'npm install -g @agentclientprotocol/codex-acp',
  variables: {
    names: ['DEFAULT_AUTH_REQUEST', 'MODEL_PROVIDER', 'NO_BROWSER', ...cloudVariables],
    prefixes: ['CODEX_', 'OPENAI_'],
  },
  settingsPaths: ['.codex', '.agents'],
  acceptsHostFs: true,
  keepsFirstInstructions: true,
  usageScope: 'turn',
  // It reads a key from the environment only when it is told to sign in.
  unattendedSignIn: { methodId: 'api-key', variables: KEY_VARIABLES },

  sandbox: {
    folders: [
      {
        path: '.codex',
        variable: 'CODEX_HOME',
        settings: [
          'config.toml',
          'AGENTS.md',
          'AGENTS.override.md',
          'hooks.json',
          'rules',
          'agents',
          'prompts',
          'skills',
        ],
        signIns: ['auth.json'],
      },
      { path: '.codex', variable: 'CODEX_SQLITE_HOME' },
      sharedSkills,
    ],
    pathVariables: ['CODEX_PATH', 'CODEX_CA_CERTIFICATE'],
    services,
    // It asks the host in this mode. With full access it asks nobody, and refuses whatever would need an approval.
    unreviewed: { mode: 'workspace-write' },
  },

  dialect: {
    failureInUpdate: ({ _meta }) =>
      textAt(_meta, 'codex', 'threadStatus', 'type') === 'systemError' ? systemError : undefined,

    // Under this mark the adapter writes `rawInput` itself, and the model's part is `rawInput.arguments`.
    identifyMcpTool: ({ _meta, rawInput }) =>
      valueAt(_meta, 'is_mcp_tool_call') === true
        ? mcpTool(textAt(rawInput, 'server'), textAt(rawInput, 'tool'))
        : undefined,
  },

  asking: {
    kind: 'asks',
    settings: [{ id: 'mode', value: 'read-only', safeValues: ['read-only'] }],
    // In these, the mode of that name may write in the workspace.
    failingVersions: [{ from: '1.7.0', through: '1.13.1' }],
  },
};

/** It has no variable for a base URL, but the adapter takes any setting from the JSON in `CODEX_CONFIG`. */
function services(env: Environment): ModelService[] {
  const config = parseJsonVariable(env, 'CODEX_CONFIG', 'Correct it, or move it to config.toml.');
  const url = textAt(config, 'openai_base_url') ?? 'https://api.openai.com/v1';
  if (!sendsKeyToOpenAiProvider(env, config)) return [{ url }, ...servicesAt('chatgpt.com', 'auth.openai.com')];

  const redirect = (openai_base_url: string) => ({
    CODEX_CONFIG: JSON.stringify({ ...Object(config), openai_base_url }),
  });
  return [{ url, keyVariables: KEY_VARIABLES, redirect }];
}

/** A stored login outranks the key, and settings may send it elsewhere. A new base URL would break either. */
function sendsKeyToOpenAiProvider(env: Environment, config: unknown): boolean {
  const folder = env.CODEX_HOME || join(env.HOME || homedir(), '.codex');
  if (!KEY_VARIABLES.some((name) => env[name]?.trim()) || existsSync(join(folder, 'auth.json'))) return false;
  const path = join(folder, 'config.toml');
  const settings = existsSync(path) ? readFileSync(path, 'utf8').replace(/^[ \t]*#.*/gm, '') : '';
  const namesKey = /["'](CODEX|OPENAI)_API_KEY["']/.test(settings + (env.CODEX_CONFIG ?? ''));
  const namesUrl = settings.includes('openai_base_url') && !textAt(config, 'openai_base_url');
  return !namesKey && !namesUrl;
}
