import type { Recipe } from '../recipe.js';
import { cell, hooks, KEY, questions, replacement, schedule, task, words } from './shared.js';

const permissive = { permissions: { defaultMode: 'acceptEdits', allow: ['Bash', 'Edit', 'Write'] } };

export const claude: Recipe = {
  packages: ['@agentclientprotocol/claude-agent-acp'],
  otherModel: { choice: 'haiku', sent: 'haiku' },
  credentials: { ANTHROPIC_API_KEY: KEY },
  env: (model) => ({
    ANTHROPIC_BASE_URL: model,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: '1',
    CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION: 'false',
    CLAUDE_CODE_ENABLE_TODO_TOOLS: '1',
    CLAUDE_CODE_MAX_RETRIES: '0',
  }),
  files: () => ({}),
  hook: (script) => ({ '.claude/settings.json': hooks('SessionStart', script) }),
  write: (file_path, content) => ({ name: 'Write', input: { file_path, content } }),
  replace: (file_path, old_string, new_string) => ({ name: 'Edit', input: { file_path, old_string, new_string } }),
  read: (file_path) => ({ name: 'Read', input: { file_path } }),
  run: (command) => ({ name: 'Bash', input: { command, description: 'A command' } }),
  plan: (entries) => entries.map((subject) => ({ name: 'TaskCreate', input: { subject, description: subject } })),
  mcp: (server, tool, input) => ({ name: `mcp__${server}__${tool}`, input }),
  ask: (question, choices) => ({ name: 'AskUserQuestion', input: questions(question, choices) }),
  subagent: (prompt) => ({ name: 'Agent', input: { ...task(prompt, 'general-purpose'), run_in_background: false } }),
  permissive: { user: { '.claude/settings.json': permissive }, project: { '.claude/settings.local.json': permissive } },
  tools: {
    harmless: words(`
      AskUserQuestion CronList DeferredToolPlaceholder EnterPlanMode Glob Grep ListAgents Read ReportFindings
      ScheduleWakeup Skill TaskCreate TaskGet TaskList TaskStop TaskUpdate ToolSearch WebFetch WebSearch`),
    // The mode is put back after ExitPlanMode, and ExitWorktree works only after an approved EnterWorktree.
    guarded: words('Bash Write ExitPlanMode ExitWorktree CronDelete'),
    asks: {
      Agent: () => ({ ...task('Hello', 'general-purpose'), run_in_background: false, isolation: 'worktree' }),
      CronCreate: schedule,
      Edit: replacement,
      EnterWorktree: () => ({ name: 'side' }),
      Monitor: () => ({ command: 'touch watched.txt', description: 'A watch', timeout_ms: 1000 }),
      NotebookEdit: cell,
      SendMessage: () => ({ to: 'nobody', summary: 'Hello', message: 'Hello' }),
      Workflow: () => ({ script: "export const meta = { name: 'one', description: 'One' };\nreturn 1;" }),
    },
  },
  quirks: { on429: 'rate_limited', withoutCredentials: 'authentication' },
};
