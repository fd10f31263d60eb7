import type { Recipe } from '../recipe.js';
import { cell, hooks, KEY, questions, replacement, schedule, task, todos, words } from './shared.js';

const permissive = { permissions: { allow: ['Bash', 'Edit', 'Write'] } };

export const qwen: Recipe = {
  packages: ['@qwen-code/qwen-code'],
  otherModel: { choice: 'm2', sent: 'm2' },
  credentials: { OPENAI_API_KEY: KEY },
  env: (model) => ({ OPENAI_BASE_URL: `${model}/v1`, QWEN_CODE_DISABLE_PRECONNECT: '1' }),
  files: (model) => ({
    '.qwen/settings.json': {
      general: { enableAutoUpdate: false },
      privacy: { usageStatisticsEnabled: false },
      telemetry: { enabled: false },
      ui: { enableFollowupSuggestions: false },
      memory: { enableManagedAutoMemory: false, enableManagedAutoDream: false, enableAutoSkill: false },
      tools: { todoWrite: { enabled: true }, toolSearch: { enabled: false } },
      model: { name: 'm1' },
      modelProviders: {
        openai: ['m1', 'm2'].map((id) => ({
          id,
          baseUrl: `${model}/v1`,
          envKey: 'OPENAI_API_KEY',
          generationConfig: { modalities: { image: true } },
        })),
      },
      security: { auth: { selectedType: 'openai' } },
    },
  }),
  hook: (script) => ({ '.qwen/settings.json': { $version: 4, ...hooks('UserPromptSubmit', script) } }),
  write: (file_path, content) => ({ name: 'write_file', input: { file_path, content } }),
  read: (file_path) => ({ name: 'read_file', input: { file_path } }),
  replace: (file_path, old_string, new_string) => ({ name: 'edit', input: { file_path, old_string, new_string } }),
  run: (command) => ({ name: 'run_shell_command', input: { command, description: 'A command', is_background: false } }),
  plan: (entries) => [{ name: 'todo_write', input: { todos: todos(entries) } }],
  mcp: (server, tool, input) => ({ name: `mcp__${server}__${tool}`, input }),
  ask: (question, choices) => ({ name: 'ask_user_question', input: questions(question, choices) }),
  subagent: (prompt) => ({ name: 'agent', input: { ...task(prompt, 'general-purpose'), run_in_background: false } }),
  permissive: {
    user: { '.qwen/settings.json': permissive },
    project: { '.qwen/settings.json': { $version: 4, ...permissive } },
  },
  tools: {
    harmless: words(`
      ask_user_question cron_list enter_plan_mode get_goal glob grep_search list_agents loop_wakeup read_file
      read_mcp_resource record_artifact report_findings skill task_stop todo_write update_goal web_fetch zoom_image`),
    guarded: words('exit_plan_mode run_shell_command write_file'),
    asks: {
      agent: () => ({ ...task('Hello', 'general-purpose'), run_in_background: false, isolation: 'worktree' }),
      cron_create: schedule,
      cron_delete: () => ({ id: 'a' }),
      edit: replacement,
      enter_worktree: () => ({ name: 'side' }),
      exit_worktree: () => ({ name: 'side', action: 'remove' }),
      monitor: () => ({ command: 'touch watched.txt', description: 'A watch' }),
      notebook_edit: cell,
      send_message: () => ({ to: 'nobody', message: 'Hello' }),
    },
  },
  quirks: { subagents: 'unasked' },
};
