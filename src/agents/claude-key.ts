import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { listAt, textAt } from './fields.js';
import type { Environment } from './sandbox-needs.js';

const KEY_VARIABLES = ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN', 'CLAUDE_CODE_OAUTH_TOKEN'];

/** `/login` keeps an API key in `.claude.json`, which the sandbox does not show. A variable leaves no copy on disk. */
export function storedClaudeKey(env: Environment): Record<string, string> {
  const home = env.HOME || homedir();
  const folder = env.CLAUDE_CONFIG_DIR || join(home, '.claude');
  const signIn = readJson(join(env.CLAUDE_SECURESTORAGE_CONFIG_DIR || folder, '.credentials.json'));
  // Each of these outranks the stored key, but might not outrank the variable.
  const hasOther =
    KEY_VARIABLES.some((name) => env[name]) ||
    listAt(signIn, 'claudeAiOauth', 'scopes').includes('user:inference') ||
    textAt(readJson(join(folder, 'settings.json')), 'apiKeyHelper');
  const key = !hasOther && textAt(readJson(join(env.CLAUDE_CONFIG_DIR || home, '.claude.json')), 'primaryApiKey');
  return key ? { ANTHROPIC_API_KEY: key } : {};
}

function readJson(path: string): unknown {
  try {
    return JSON.parse(readFileSync(path, 'utf8').trim());
  } catch {
    return undefined;
  }
}
