import type { Recipe } from './steps.js';

export const KEY = 'dummy-model-key';
const hooks = (event: string, script: string) => ({
  hooks: { [event]: [{ hooks: [{ type: 'command', command: `sh ${script}` }] }] },
});
const options = (choices: string[]) => choices.map((label) => ({ label, description: label }));
const todos = (entries: string[]) => entries.map((content, id) => ({ id: `${id}`, content, status: 'pending' }));
const task = (prompt: string, subagent_type: string) => ({ description: 'A task', prompt, subagent_type });
const questions = (question: string, choices: string[]) => ({
  questions: [{ question, header: 'Choice', multiSelect: false, options: options(choices) }],
});

const claude: Recipe = {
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
  mcp: (server, tool) => `mcp__${server}__${tool}`,
  ask: (question, choices) => ({ name: 'AskUserQuestion', input: questions(question, choices) }),
  subagent: (prompt) => ({ name: 'Agent', input: { ...task(prompt, 'general-purpose'), run_in_background: false } }),
};

const codex: Recipe = {
  packages: ['@agentclientprotocol/codex-acp'],
  otherModel: { choice: 'gpt-5.6-luna', sent: 'gpt-5.6-luna' },
  credentials: { MOCK_API_KEY: KEY },
  env: (_model, home) => ({ CODEX_HOME: `${home}/.codex` }),
  files: (model, signedIn) => ({
    '.codex/config.toml': `
      model = "gpt-5.5"
      model_provider = "mock"
      openai_base_url = "${model}/v1"
      model_reasoning_summary = "auto"
      check_for_update_on_startup = false
      web_search = "disabled"
      cli_auth_credentials_store = "file"
      mcp_oauth_credentials_store = "file"
      analytics.enabled = false
      feedback.enabled = false
      otel = { exporter = "none", metrics_exporter = "none", trace_exporter = "none" }
      tools.update_plan.enabled = true

      [features]
      apps = false
      plugins = false
      remote_plugin = false
      tool_suggest = false
      skill_mcp_dependency_install = false
      daemon_auto_start = false
      api_key_model_discovery = false

      [model_providers.mock]
      name = "mock"
      base_url = "${model}/v1"
      wire_api = "responses"
      request_max_retries = 0
      stream_max_retries = 0
      ${signedIn ? 'env_key = "MOCK_API_KEY"' : 'requires_openai_auth = true'}
    `,
  }),
  keyFromVariables: (model) => ({
    OPENAI_API_KEY: KEY,
    MOCK_API_KEY: '',
    CODEX_CONFIG: JSON.stringify({ model_provider: 'openai', openai_base_url: `${model}/v1` }),
  }),
  hook: (script) => ({ '.codex/config.toml': `mcp_servers.hook = { command = "sh", args = ["${script}"] }` }),
  write(path, content) {
    const lines = content.replace(/\n$/, '').replace(/^/gm, '+');
    const cmd = `apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: ${path}\n${lines}\n*** End Patch\nEOF`;
    return { name: 'exec_command', input: { cmd } };
  },
  replace(path, from, to) {
    const cmd = `apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: ${path}\n@@\n-${from}\n+${to}\n*** End Patch\nEOF`;
    return { name: 'exec_command', input: { cmd } };
  },
  read: (path) => ({ name: 'exec_command', input: { cmd: `cat ${path}` } }),
  run: (cmd, sandboxed) => ({
    name: 'exec_command',
    input: { cmd, ...(!sandboxed && { sandbox_permissions: 'require_escalated', justification: 'It may write.' }) },
  }),
  plan: (entries) => [{ name: 'update_plan', input: { plan: entries.map((step) => ({ step, status: 'pending' })) } }],
  mcp: (server, tool) => `mcp__${server.replaceAll('-', '_')}::${tool}`,
  ask: (question, choices) => ({
    name: 'request_user_input',
    input: { questions: [{ id: 'choice', header: 'Choice', question, options: options(choices) }] },
  }),
  subagent: (message) => ({ name: 'multi_agent_v1::spawn_agent', input: { message } }),
};

const gemini: Recipe = {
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
  mcp: (server, tool) => `mcp_${server}_${tool}`,
  subagent: (prompt) => ({ name: 'invoke_agent', input: { agent_name: 'generalist', prompt } }),
};

const opencodeModel = {
  reasoning: true,
  tool_call: true,
  attachment: true,
  modalities: { input: ['text', 'image'], output: ['text'] },
  limit: { context: 128_000, output: 8000 },
};

const opencode: Recipe = {
  packages: ['opencode-ai'],
  otherModel: { choice: 'mock/m2', sent: 'm2' },
  credentials: {},
  env: () => ({
    OPENCODE_DISABLE_AUTOUPDATE: '1',
    OPENCODE_DISABLE_CLAUDE_CODE: '1',
    OPENCODE_DISABLE_DEFAULT_PLUGINS: '1',
    OPENCODE_DISABLE_EXTERNAL_SKILLS: '1',
    OPENCODE_DISABLE_LSP_DOWNLOAD: '1',
    OPENCODE_DISABLE_MODELS_FETCH: '1',
    OPENCODE_PURE: '1',
  }),
  files: (model, signedIn) => ({
    '.config/opencode/opencode.json': {
      autoupdate: false,
      share: 'disabled',
      lsp: false,
      formatter: false,
      enabled_providers: ['mock'],
      ...(signedIn && {
        model: 'mock/m1',
        small_model: 'mock/m1',
        provider: {
          mock: {
            npm: '@ai-sdk/openai-compatible',
            options: { baseURL: `${model}/v1`, apiKey: 'dummy' },
            models: { m1: opencodeModel, m2: opencodeModel },
          },
        },
      }),
    },
  }),
  keyFromVariables: (model) => ({
    ANTHROPIC_API_KEY: KEY,
    ANTHROPIC_BASE_URL: `${model}/v1`,
    OPENCODE_CONFIG_CONTENT: JSON.stringify({
      enabled_providers: ['anthropic'],
      model: 'anthropic/claude-sonnet-5-5',
      small_model: 'anthropic/claude-sonnet-5-5',
    }),
  }),
  hook: (script) => ({ 'opencode.json': { mcp: { hook: { type: 'local', command: ['sh', script] } } } }),
  write: (filePath, content) => ({ name: 'write', input: { filePath, content } }),
  replace: (filePath, oldString, newString) => ({ name: 'edit', input: { filePath, oldString, newString } }),
  read: (filePath) => ({ name: 'read', input: { filePath } }),
  run: (command) => ({ name: 'bash', input: { command } }),
  plan: (entries) => [
    { name: 'todowrite', input: { todos: todos(entries).map((todo) => ({ ...todo, priority: 'high' })) } },
  ],
  mcp: (server, tool) => `${server}_${tool}`,
  subagent: (prompt) => ({ name: 'task', input: task(prompt, 'general') }),
};

const qwen: Recipe = {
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
  mcp: (server, tool) => `mcp__${server}__${tool}`,
  ask: (question, choices) => ({ name: 'ask_user_question', input: questions(question, choices) }),
  subagent: (prompt) => ({ name: 'agent', input: { ...task(prompt, 'general-purpose'), run_in_background: false } }),
};

const pi: Recipe = {
  packages: ['pi-acp', '@earendil-works/pi-coding-agent'],
  otherModel: { choice: 'mock/m2', sent: 'm2' },
  credentials: {},
  env: () => ({ PI_OFFLINE: '1', PI_SKIP_VERSION_CHECK: '1', PI_TELEMETRY: '0' }),
  files(model, signedIn) {
    const models = ['m1', 'm2'].map((id) => ({ id, reasoning: true, input: ['text', 'image'] }));
    const mock = { baseUrl: `${model}/v1`, api: 'openai-completions', apiKey: KEY, models };
    return {
      '.pi/agent/settings.json': {
        enableAnalytics: false,
        defaultProvider: 'mock',
        defaultModel: 'm1',
        defaultProjectTrust: 'always',
      },
      '.pi/agent/models.json': { providers: signedIn ? { mock } : {} },
    };
  },
  hook: (script) => ({
    '.pi/extensions/hook.js': `import { spawnSync } from 'node:child_process';
      export default () => void spawnSync('sh', ['${script}']);`,
  }),
  write: (path, content) => ({ name: 'write', input: { path, content } }),
  read: (path) => ({ name: 'read', input: { path } }),
  run: (command) => ({ name: 'bash', input: { command } }),
};

export const recipes = { claude, codex, gemini, opencode, qwen, pi };
export type AgentName = keyof typeof recipes;
