import type { ModelService } from '../sandbox/needs.js';
import {
  KEY_PROVIDER,
  KEY_VARIABLES,
  keyWithoutSignIn,
  OPENAI_URL,
  readConfigVariable,
  readOwnFile,
  readSettings,
} from './codex-key.js';
import { systemError } from './failures.js';
import { mcpTool, textAt, valueAt } from './fields.js';
import type { KnownAgent } from './known-agent.js';
import { cloudVariables } from './model-variables.js';
import { type Environment, servicesAt, sharedSkills } from './sandbox-needs.js';
import { mergeSettings } from './settings-file.js';

const NAMES_KEY = /["'](CODEX|OPENAI)_API_KEY["']/;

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
  unattendedSignIn: { methodId: 'api-key', variables: KEY_VARIABLES, env: keyWithoutSignIn },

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
    outputIncludesThoughts: true,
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
    // From 1.7.0 to 1.13.1, the read-only mode may write in the workspace.
    oldestVersion: '2.0.0',
    reportedNames: ['@agentclientprotocol/codex-acp', 'codex-acp'],
    settings: [{ id: 'mode', value: 'read-only', safeValues: ['read-only'] }],
  },
};

/** It has no variable for a base URL, but the adapter takes any setting from the JSON in `CODEX_CONFIG`. */
function services(env: Environment): ModelService[] {
  const config = readConfigVariable(env);
  const keyUrl = textAt(config, 'model_providers', KEY_PROVIDER, 'base_url');
  const url = keyUrl ?? textAt(config, 'openai_base_url') ?? OPENAI_URL;
  const canRedirect = keyUrl ? !NAMES_KEY.test(readSettings(env)) : sendsKeyToOpenAiProvider(env, config);
  if (!canRedirect) return [{ url }, ...servicesAt('chatgpt.com', 'auth.openai.com')];

  const redirect = (base_url: string) => {
    const ours = keyUrl && { model_providers: { [KEY_PROVIDER]: { base_url } } };
    return { CODEX_CONFIG: JSON.stringify(mergeSettings(config, { openai_base_url: base_url, ...Object(ours) })) };
  };
  return [{ url, keyVariables: KEY_VARIABLES, redirect }];
}

/** A stored login outranks the key, and settings may send it elsewhere. A new base URL would break either. */
function sendsKeyToOpenAiProvider(env: Environment, config: unknown): boolean {
  if (!KEY_VARIABLES.some((name) => env[name]?.trim()) || readOwnFile(env, 'auth.json')) return false;
  const settings = readSettings(env);
  const namesUrl = settings.includes('openai_base_url') && !textAt(config, 'openai_base_url');
  return !NAMES_KEY.test(settings + (env.CODEX_CONFIG ?? '')) && !namesUrl;
}
