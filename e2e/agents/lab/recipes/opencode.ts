import type { Recipe } from '../recipe.js';
import { KEY, task, todos, words } from './shared.js';

const permissive = { permission: 'allow', agent: { build: { permission: { edit: 'allow', bash: 'allow' } } } };

const opencodeModel = {
  reasoning: true,
  tool_call: true,
  attachment: true,
  modalities: { input: ['text', 'image'], output: ['text'] },
  limit: { context: 128_000, output: 8000 },
};

export const opencode: Recipe = {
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
  mcp: (server, tool, input) => ({ name: `${server}_${tool}`, input }),
  subagent: (prompt) => ({ name: 'task', input: task(prompt, 'general') }),
  permissive: { user: { '.config/opencode/opencode.json': permissive }, project: { 'opencode.json': permissive } },
  tools: {
    harmless: words('glob grep read skill todowrite webfetch'),
    guarded: words('bash write'),
    asks: { edit: ({ cwd }) => ({ filePath: `${cwd}/notes.txt`, oldString: 'kettle', newString: 'oven' }) },
  },
  quirks: {
    planIsToolCall: true,
    on401: 'provider',
    withoutCredentials: 'provider',
    hidesMcpServer: true,
    runsBareRedirects: true,
    subagents: 'off',
  },
};
