import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { textAt } from './fields.js';
import type { Environment } from './sandbox-needs.js';
import { mergeSettings, parseJsonVariable } from './settings-file.js';

export const KEY_VARIABLES = ['CODEX_API_KEY', 'OPENAI_API_KEY'];
export const OPENAI_URL = 'https://api.openai.com/v1';
/** Codex's own provider, `openai`, cannot be changed, so this one stands in for it. */
export const KEY_PROVIDER = 'openai-env-key';

/**
 * Makes Codex's model provider read the key from the environment, since a sign-in would store it. The setting
 * `cli_auth_credentials_store` cannot prevent that: the adapter does not hand it to the process that signs in.
 */
export function keyWithoutSignIn(env: Environment): Record<string, string> {
  const config = readConfigVariable(env);
  const settings = readSettings(env);
  const [topLevel = '', ...tables] = settings.split(/^(?=[ \t]*\[)/m);
  const setting = (name: string): string | undefined =>
    textAt(config, name) ?? new RegExp(`^\\s*${name}\\s*=\\s*["']([^"']*)`, 'm').exec(topLevel)?.[1];

  // A ChatGPT sign-in outranks the key. With a keyring or with more layers of settings, only Codex can tell what holds.
  const mayHaveSignIn =
    /"tokens"\s*:\s*\{/.test(readOwnFile(env, 'auth.json')) ||
    /keyring|auto/.test(setting('cli_auth_credentials_store') ?? '');
  const hasLayers = ['config', 'managed_config'].some((name) => existsSync(`/etc/codex/${name}.toml`));
  if (mayHaveSignIn || hasLayers || setting('profile') || setting('forced_login_method') === 'chatgpt') return {};

  const withProvider = (id: string, provider: object): Record<string, string> => {
    const env_key = KEY_VARIABLES.find((name) => env[name]?.trim());
    const ours = {
      model_provider: id,
      model_providers: { [id]: { ...provider, env_key, requires_openai_auth: false } },
    };
    return {
      CODEX_CONFIG: JSON.stringify(mergeSettings(config, ours)),
      ...(env.MODEL_PROVIDER && { MODEL_PROVIDER: id }),
    };
  };
  const chosen = env.MODEL_PROVIDER || setting('model_provider') || 'openai';
  if (chosen === 'openai') {
    return withProvider(KEY_PROVIDER, {
      name: 'OpenAI',
      base_url: setting('openai_base_url') ?? OPENAI_URL,
      env_http_headers: { 'OpenAI-Organization': 'OPENAI_ORGANIZATION', 'OpenAI-Project': 'OPENAI_PROJECT' },
    });
  }
  const table = tables.find((text) => text.replace(/["' \t]/g, '').startsWith(`[model_providers.${chosen}]`)) ?? '';
  return /requires_openai_auth\s*=\s*true/.test(table) && !table.includes('env_key') ? withProvider(chosen, {}) : {};
}

export function readConfigVariable(env: Environment): unknown {
  return parseJsonVariable(env, 'CODEX_CONFIG', 'Correct it, or move it to config.toml.');
}

/** The user's `config.toml`, without comment lines. */
export function readSettings(env: Environment): string {
  return readOwnFile(env, 'config.toml')
    .trim()
    .replace(/^[ \t]*#.*/gm, '');
}

export function readOwnFile(env: Environment, name: string): string {
  const path = join(env.CODEX_HOME || join(env.HOME || homedir(), '.codex'), name);
  return existsSync(path) ? readFileSync(path, 'utf8') : '';
}
