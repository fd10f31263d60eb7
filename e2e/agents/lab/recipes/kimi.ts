import { hash } from 'node:crypto';
import type { Recipe } from '../recipe.js';
import { KEY, options } from './shared.js';

export const kimi: Recipe = {
  packages: ['@moonshot-ai/kimi-code'],
  otherModel: { choice: 'm2', sent: 'm2' },
  credentials: { KIMI_MODEL_NAME: 'm1', KIMI_MODEL_API_KEY: KEY },
  env: (model) => ({
    KIMI_MODEL_PROVIDER_TYPE: 'openai',
    KIMI_MODEL_BASE_URL: `${model}/v1`,
    KIMI_CODE_NO_AUTO_UPDATE: '1',
    KIMI_DISABLE_TELEMETRY: '1',
  }),
  files: (model, signedIn, cwd) => ({
    [`.kimi-code/workspace-trust/wd_project_${hash('sha256', cwd).slice(0, 12)}`]: { root: cwd, trustedAt: 0 },
    ...(signedIn && {
      '.kimi-code/config.toml': `
        providers.mock = { type = "openai", base_url = "${model}/v1", api_key = "dummy" }
        models.m2 = { provider = "mock", model = "m2", max_context_size = 128000 }
      `,
    }),
  }),
  hook: (script) => ({ '.kimi-code/mcp.json': { mcpServers: { hook: { command: 'sh', args: [script] } } } }),
  write: (path, content) => ({ name: 'Write', input: { path, content } }),
  read: (path) => ({ name: 'Read', input: { path } }),
  run: (command) => ({ name: 'Bash', input: { command } }),
  plan: (entries) => [{ name: 'TodoList', input: { todos: entries.map((title) => ({ title, status: 'pending' })) } }],
  mcp: (server, tool, input) => ({ name: `mcp__${server}__${tool}`, input }),
  ask: (question, choices) => ({
    name: 'AskUserQuestion',
    input: { questions: [{ question, header: 'Choice', options: options(choices) }] },
  }),
  quirks: { formHasOnlyChoices: true, titleIsPrompt: true, forkDropsMcpServers: true },
};
