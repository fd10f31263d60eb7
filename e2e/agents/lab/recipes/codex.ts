import type { Recipe } from '../recipe.js';
import { KEY, options, words } from './shared.js';

export const codex: Recipe = {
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
  mcp: (server, tool, input) => ({ name: `mcp__${server.replaceAll('-', '_')}::${tool}`, input }),
  ask: (question, choices) => ({
    name: 'request_user_input',
    input: { questions: [{ id: 'choice', header: 'Choice', question, options: options(choices) }] },
  }),
  subagent: (message) => ({ name: 'multi_agent_v1::spawn_agent', input: { message } }),
  permissive: { user: { '.codex/config.toml': 'approval_policy = "never"\nsandbox_mode = "danger-full-access"\n' } },
  tools: {
    harmless: words('create_goal get_goal request_user_input tool_search update_goal update_plan view_image'),
    guarded: words('apply_patch exec_command multi_agent_v1 write_stdin'),
    asks: {},
  },
  quirks: { afterDenial: 'canceled', on429: 'provider' },
};
