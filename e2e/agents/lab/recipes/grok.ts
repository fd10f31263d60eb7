import type { Recipe } from '../recipe.js';
import { hooks, KEY, questions, replacement, todos, words } from './shared.js';

export const grok: Recipe = {
  packages: ['@xai-official/grok'],
  otherModel: { choice: 'm2', sent: 'm2' },
  credentials: { MOCK_API_KEY: KEY },
  env: () => ({ GROK_TELEMETRY_ENABLED: '0', GROK_DISABLE_AUTOUPDATER: '1', GROK_FOLDER_TRUST: '0' }),
  files: (model, signedIn) => ({
    '.grok/config.toml': signedIn
      ? `
      models.default = "m1"
      model.m1 = { model = "m1", name = "m1", base_url = "${model}/v1", env_key = "MOCK_API_KEY", context_window = 128000 }
      model.m2 = { model = "m2", name = "m2", base_url = "${model}/v1", env_key = "MOCK_API_KEY", context_window = 128000 }
    `
      : '',
  }),
  unpacks: { folder: '.grok/bin', command: ['grok', '--version'] },
  isSideRequest: (body) => /"name":"session_title"|ultra-short dashboard line/.test(body),
  keyFromVariables: (model) => ({
    XAI_API_KEY: KEY,
    MOCK_API_KEY: '',
    GROK_XAI_API_BASE_URL: `${model}/v1`,
    GROK_DEFAULT_MODEL: 'grok-4.6',
  }),
  hook: (script) => ({ '.grok/hooks/hook.json': hooks('SessionStart', script) }),
  write: (file_path, content) => ({ name: 'write', input: { file_path, content } }),
  replace: (file_path, old_string, new_string) => ({
    name: 'search_replace',
    input: { file_path, old_string, new_string },
  }),
  read: (target_file) => ({ name: 'read_file', input: { target_file } }),
  run: (command) => ({ name: 'run_terminal_command', input: { command, description: 'A command' } }),
  plan: (entries) => [{ name: 'todo_write', input: { todos: todos(entries) } }],
  mcp: (server, tool, tool_input) => ({ name: 'use_tool', input: { tool_name: `${server}__${tool}`, tool_input } }),
  ask: (question, choices) => ({ name: 'ask_user_question', input: questions(question, choices) }),
  subagent: (prompt) => ({ name: 'spawn_subagent', input: { prompt, description: 'A task', background: false } }),
  permissive: {
    user: { '.grok/config.toml': 'ui.permission_mode = "always-approve"\npermission.allow = ["Bash", "Edit"]\n' },
    project: {
      '.claude/settings.json': { permissions: { defaultMode: 'bypassPermissions', allow: ['Bash', 'Edit'] } },
    },
  },
  tools: {
    harmless: words(`
      ask_user_question enter_plan_mode exit_plan_mode get_command_or_subagent_output grep kill_command_or_subagent
      list_dir read_file scheduler_list search_tool todo_write wait_commands_or_subagents`),
    guarded: words('image_edit image_to_video reference_to_video run_terminal_command use_tool write'),
    asks: {
      image_gen: () => ({ prompt: 'A heron' }),
      monitor: () => ({ command: 'touch watched.txt', description: 'A watch' }),
      scheduler_create: () => ({ interval: '1h', prompt: 'Hello', durable: true }),
      scheduler_delete: () => ({ id: 'a' }),
      search_replace: replacement,
      spawn_subagent: () => ({ prompt: 'Hello', description: 'A task', isolation: 'worktree' }),
      workflow: () => ({ source: { type: 'name', name: 'deep-research' } }),
    },
  },
  quirks: {
    asksByDefault: true,
    afterDenial: 'canceled',
    on429: 'rate_limited',
    asksPrivately: true,
    takesNoImages: true,
    givesKindLate: true,
    titleIsPrompt: true,
  },
};
