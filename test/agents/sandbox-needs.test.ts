import { findKnownAgent } from 'acp-host/agents';
import { expect, test } from 'vitest';
import { writeFiles } from '../session/helpers.js';
import { temporaryFolder } from '../testing/temporary-folder.js';

const GATEWAY = 'http://127.0.0.1:28100/v1';
const services = (agent, env, files = {}) =>
  findKnownAgent(agent).sandbox.services({ HOME: writeFiles(temporaryFolder(), files), ...env });
const hiddenKeys = (found) => found.flatMap(({ keyVariables = [], redirect }) => (redirect ? keyVariables : []));

const GOOGLE_SIGN_IN = ['oauth2.googleapis.com'];

test.for([
  ['claude', {}, ['api.anthropic.com', 'platform.claude.com']],
  ['claude', { ANTHROPIC_API_KEY: 'k', ANTHROPIC_BASE_URL: 'https://models.invalid' }, ['models.invalid']],
  ['claude', { ANTHROPIC_API_KEY: 'k', CLAUDE_CODE_USE_BEDROCK: '0' }, ['api.anthropic.com']],
  [
    'claude',
    { CLAUDE_CODE_USE_BEDROCK: '1', AWS_REGION: 'eu-west-1', AWS_BEARER_TOKEN_BEDROCK: 'k' },
    ['bedrock-runtime.eu-west-1.amazonaws.com', 'bedrock.eu-west-1.amazonaws.com'],
  ],
  [
    'claude',
    { CLAUDE_CODE_USE_BEDROCK: '1', AWS_REGION: 'cn-north-1' },
    ['bedrock-runtime', 'bedrock', 'sts', 'portal.sso', 'oidc'].map((name) => `${name}.cn-north-1.amazonaws.com.cn`),
  ],
  ['claude', { CLAUDE_CODE_USE_VERTEX: '1' }, ['us-east5-aiplatform.googleapis.com', ...GOOGLE_SIGN_IN]],
  [
    'claude',
    { CLAUDE_CODE_USE_VERTEX: '1', CLOUD_ML_REGION: 'eu', VERTEX_REGION_CLAUDE_HAIKU_4_5: 'global' },
    ['aiplatform.eu.rep.googleapis.com', 'aiplatform.googleapis.com', ...GOOGLE_SIGN_IN],
  ],
  [
    'claude',
    { CLAUDE_CODE_USE_FOUNDRY: '1', ANTHROPIC_FOUNDRY_RESOURCE: 'lab', ANTHROPIC_FOUNDRY_API_KEY: 'k' },
    ['lab.services.ai.azure.com'],
  ],
  [
    'claude',
    { CLAUDE_CODE_USE_FOUNDRY: '1', ANTHROPIC_FOUNDRY_BASE_URL: 'https://lab.test/x' },
    ['lab.test', 'login.microsoftonline.com'],
  ],
  ['claude', { CLAUDE_CODE_USE_MANTLE: '1', AWS_BEARER_TOKEN_BEDROCK: 'k' }, ['bedrock-mantle.us-east-1.api.aws']],
  ['copilot', { GH_HOST: 'lab.ghe.com' }, ['api.lab.ghe.com', 'copilot-api.lab.ghe.com']],
  ['codex', { OPENAI_API_KEY: 'k' }, ['api.openai.com']],
  ['gemini', { GOOGLE_GEMINI_BASE_URL: 'https://models.invalid' }, ['models.invalid']],
  [
    'opencode',
    { ANTHROPIC_API_KEY: 'k', ANTHROPIC_BASE_URL: 'https://models.invalid' },
    ['models.invalid', 'opencode.ai', 'models.opencode.ai'],
  ],
  ['copilot', { COPILOT_PROVIDER_BASE_URL: 'https://models.invalid/v1' }, ['models.invalid']],
  ['kimi', { KIMI_MODEL_BASE_URL: 'https://models.invalid/v1' }, ['models.invalid']],
  ['grok', { XAI_API_KEY: 'k' }, ['api.x.ai', 'cli-chat-proxy.grok.com', 'auth.x.ai']],
  ['pi', { GROQ_API_KEY: 'k', XAI_API_KEY: '' }, ['api.groq.com']],
])('%s with %j may reach %j', ([agent, env, hosts]) => {
  expect(services(agent, env).map(({ url }) => new URL(url).host)).toEqual(hosts);
});

test("Codex is sent to the gateway with the rest of the caller's settings", () => {
  const CODEX_CONFIG = JSON.stringify({ model: 'mine', openai_base_url: 'https://models.invalid/v1' });
  const [service] = services(
    'codex',
    { OPENAI_API_KEY: 'k', CODEX_CONFIG },
    { '.codex/config.toml': '# openai_base_url = ""' },
  );

  expect(service.url).toBe('https://models.invalid/v1');
  expect(JSON.parse(service.redirect(GATEWAY).CODEX_CONFIG)).toEqual({ model: 'mine', openai_base_url: GATEWAY });
});

test.for([
  { '.codex/auth.json': '{}' },
  { '.codex/config.toml': 'openai_base_url = "https://models.invalid"' },
  { '.codex/config.toml': '[model_providers.mine]\nenv_key = "OPENAI_API_KEY"' },
])('Codex is not redirected where the user has %j', (files) => {
  expect(hiddenKeys(services('codex', { OPENAI_API_KEY: 'k' }))).toContain('OPENAI_API_KEY');
  expect(hiddenKeys(services('codex', { OPENAI_API_KEY: 'k' }, files))).toEqual([]);
});

test('Qwen is told when the gateway stands for DashScope', () => {
  const redirected = (OPENAI_BASE_URL) => services('qwen', { OPENAI_BASE_URL })[0].redirect(GATEWAY);

  expect(redirected('https://models.invalid/v1')).toEqual({ OPENAI_BASE_URL: GATEWAY });
  expect(redirected('https://dashscope.aliyuncs.com/compatible-mode/v1')).toHaveProperty(
    'DASHSCOPE_PROXY_BASE_URL',
    GATEWAY,
  );
});
