import type { Recipe } from '../recipe.js';
import { KEY, words } from './shared.js';

const MODEL = 'claude-sonnet-4-6';

export const cline: Recipe = {
  packages: ['cline'],
  otherModel: { choice: 'claude-haiku-4-5', sent: 'haiku' },
  credentials: { CLINE_API_KEY: KEY },
  env: () => ({
    CLINE_PROVIDER: 'anthropic',
    CLINE_MODEL: MODEL,
    CLINE_NO_AUTO_UPDATE: '1',
    CLINE_TELEMETRY_DISABLED: '1',
  }),
  files(model) {
    const settings = { provider: 'anthropic', model: MODEL, baseUrl: `${model}/v1` };
    const anthropic = { settings, updatedAt: '2026-01-01T00:00:00.000Z', tokenSource: 'manual' };
    return { '.cline/data/settings/providers.json': { version: 1, providers: { anthropic } } };
  },
  hook: (script) => ({ '.cline/hooks/TaskStart.sh': `sh ${script}\n` }),
  write: (path, new_text) => ({ name: 'editor', input: { path, new_text } }),
  replace: (path, old_text, new_text) => ({ name: 'editor', input: { path, old_text, new_text } }),
  read: (path) => ({ name: 'read_files', input: { files: [{ path }] } }),
  run: (command) => ({ name: 'run_commands', input: { commands: [command] } }),
  subagent: (task) => ({ name: 'spawn_agent', input: { systemPrompt: 'Help.', task } }),
  permissive: { user: { '.cline/data/settings/global-settings.json': { toolAutoApprove: true } } },
  tools: {
    harmless: words('fetch_web_content read_files search_codebase web_search'),
    guarded: words('editor run_commands'),
    asks: {
      spawn_agent: () => ({ systemPrompt: 'Help.', task: 'Hello' }),
      ux_verifier: () => ({ task: 'Hello', checklist: ['Look'] }),
    },
  },
  quirks: {
    asksByDefault: true,
    asksToRead: true,
    takesNoImages: true,
    subagents: 'unasked',
    keyGoesInside: true,
    joinsPrompts: true,
  },
};
