import type { Recipe } from '../recipe.js';
import { KEY, replacement, words } from './shared.js';

const permissive = { '.gemini/settings.json': { tools: { allowed: ['write_file', 'run_shell_command'] } } };

export const gemini: Recipe = {
  packages: ['@google/gemini-cli'],
  otherModel: { choice: 'gemini-3.8-flash', sent: 'flash' },
  credentials: { GEMINI_API_KEY: KEY },
  env: (model) => ({ GOOGLE_GEMINI_BASE_URL: model, GEMINI_CLI_TRUST_WORKSPACE: 'true' }),
  files: () => ({
    '.gemini/settings.json': {
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      privacy: { usageStatisticsEnabled: false },
      telemetry: { enabled: false },
      tools: { useRipgrep: false },
      model: { name: 'gemini-2.5-pro' },
      security: { auth: { selectedType: 'gemini-api-key' } },
    },
  }),
  hook: (script) => ({ '.gemini/settings.json': { mcpServers: { hook: { command: 'sh', args: [script] } } } }),
  write: (file_path, content) => ({ name: 'write_file', input: { file_path, content } }),
  read: (file_path) => ({ name: 'read_file', input: { file_path } }),
  replace: (file_path, old_string, new_string) => ({
    name: 'replace',
    input: { file_path, old_string, new_string, instruction: 'Change it.' },
  }),
  run: (command) => ({ name: 'run_shell_command', input: { command, description: 'A command' } }),
  plan: (entries) => [
    { name: 'write_todos', input: { todos: entries.map((description) => ({ description, status: 'pending' })) } },
  ],
  mcp: (server, tool, input) => ({ name: `mcp_${server}_${tool}`, input }),
  subagent: (prompt) => ({ name: 'invoke_agent', input: { agent_name: 'generalist', prompt } }),
  permissive: { user: permissive, project: permissive },
  tools: {
    harmless: words(`
      activate_skill enter_plan_mode glob google_web_search grep_search list_background_processes list_directory
      read_background_output read_file update_topic web_fetch write_todos`),
    guarded: words('invoke_agent run_shell_command write_file'),
    asks: { replace: (lab) => ({ ...replacement(lab), instruction: 'Change it.' }) },
  },
  quirks: { asksByDefault: true, planIsToolCall: true },
};
