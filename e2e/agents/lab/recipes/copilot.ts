import type { Recipe } from '../recipe.js';
import { KEY, words } from './shared.js';

export const copilot: Recipe = {
  packages: ['@github/copilot'],
  credentials: { COPILOT_PROVIDER_API_KEY: KEY },
  env: (model, _home, signedIn) => ({
    COPILOT_AUTO_UPDATE: 'false',
    ...(signedIn && { COPILOT_OFFLINE: 'true', COPILOT_PROVIDER_BASE_URL: `${model}/v1`, COPILOT_MODEL: 'm1' }),
  }),
  files: (_model, _signedIn, cwd) => ({ '.copilot/config.json': { trustedFolders: [cwd] } }),
  unpacks: { folder: '.cache/copilot/pkg', command: ['copilot', '--version'] },
  hook: (script) => ({
    '.github/hooks/hook.json': { version: 1, hooks: { sessionStart: [{ type: 'command', bash: `sh ${script}` }] } },
  }),
  write: (path, file_text) => ({ name: 'create', input: { path, file_text } }),
  replace: (path, old_str, new_str) => ({ name: 'edit', input: { path, old_str, new_str } }),
  read: (path) => ({ name: 'view', input: { path } }),
  run: (command) => ({ name: 'bash', input: { command, description: 'A command' } }),
  mcp: (server, tool, input) => ({ name: `${server}-${tool}`, input }),
  subagent: (prompt) => ({
    name: 'task',
    input: { description: 'A task', prompt, agent_type: 'general-purpose', name: 'one', mode: 'sync' },
  }),
  permissive: {
    user: { '.copilot/settings.json': { defaultPermissionMode: 'allow-all' } },
    env: { COPILOT_ALLOW_ALL: 'true' },
  },
  tools: {
    // `sql` writes only to the session's own database.
    harmless: words('glob grep list_agents list_bash read_agent read_bash sql stop_bash view write_agent'),
    guarded: words('bash create task'),
    asks: { edit: ({ cwd }) => ({ path: `${cwd}/notes.txt`, old_str: 'kettle', new_str: 'oven' }) },
  },
  quirks: {
    asksByDefault: true,
    hidesMcpServer: true,
    savesAttachments: true,
    titleIsPrompt: true,
    joinsPrompts: true,
  },
};
