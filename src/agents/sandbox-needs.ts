import type { ModelService, StateFolder } from '../sandbox/needs.js';

export type Environment = Readonly<Record<string, string>>;

/** Skills that several agents read. */
export const sharedSkills: StateFolder = { path: '.agents', settings: ['skills'] };

/** Where the key in each variable is sent, by an agent that can use many vendors' models. */
const VENDORS = {
  AI_GATEWAY_API_KEY: 'ai-gateway.vercel.sh',
  ANTHROPIC_API_KEY: 'api.anthropic.com',
  CEREBRAS_API_KEY: 'api.cerebras.ai',
  DEEPSEEK_API_KEY: 'api.deepseek.com',
  FIREWORKS_API_KEY: 'api.fireworks.ai',
  GEMINI_API_KEY: 'generativelanguage.googleapis.com',
  GOOGLE_GENERATIVE_AI_API_KEY: 'generativelanguage.googleapis.com',
  GROQ_API_KEY: 'api.groq.com',
  HF_TOKEN: 'router.huggingface.co',
  KIMI_API_KEY: 'api.kimi.com',
  MINIMAX_API_KEY: 'api.minimax.io',
  MISTRAL_API_KEY: 'api.mistral.ai',
  MOONSHOT_API_KEY: 'api.moonshot.ai',
  OPENAI_API_KEY: 'api.openai.com',
  OPENCODE_API_KEY: 'opencode.ai',
  OPENROUTER_API_KEY: 'openrouter.ai',
  TOGETHER_API_KEY: 'api.together.ai',
  XAI_API_KEY: 'api.x.ai',
  ZAI_API_KEY: 'api.z.ai',
};

/** Services that the agent calls itself, over HTTPS. */
export function servicesAt(...hosts: string[]): ModelService[] {
  return hosts.map((host) => ({ url: `https://${host}` }));
}

/** The vendors whose keys are set. These keys go into the sandbox, unless another service takes them. */
export function vendorServices(env: Environment): ModelService[] {
  return Object.entries(VENDORS).flatMap(([key, host]) => (env[key]?.trim() ? servicesAt(host) : []));
}

/** For an agent built on the AI SDK, which takes the base URLs of two vendors from variables. */
export function aiSdkServices(env: Environment): ModelService[] {
  return [
    ...serviceFrom(
      env,
      'ANTHROPIC_BASE_URL',
      ['ANTHROPIC_API_KEY'],
      env.ANTHROPIC_API_KEY && 'https://api.anthropic.com/v1',
    ),
    ...serviceFrom(env, 'OPENAI_BASE_URL', ['OPENAI_API_KEY'], env.OPENAI_API_KEY && 'https://api.openai.com/v1'),
    ...vendorServices({ ...env, ANTHROPIC_API_KEY: '', OPENAI_API_KEY: '' }),
  ];
}

/** The service that `urlVariable` names, or else the one at `usualUrl`. Its keys stay outside the sandbox. */
export function serviceFrom(
  env: Environment,
  urlVariable: string,
  keyVariables: readonly string[],
  usualUrl?: string,
): ModelService[] {
  const url = env[urlVariable]?.trim() || usualUrl;
  return url ? [{ url, keyVariables, redirect: (gateway) => ({ [urlVariable]: gateway }) }] : [];
}

export function vertexServices(region = 'global', ...otherRegions: string[]): ModelService[] {
  return servicesAt(...[region, ...otherRegions].map(vertexHost), 'oauth2.googleapis.com');
}

function vertexHost(region: string): string {
  if (region === '' || region === 'global') return 'aiplatform.googleapis.com';
  // These two stand for groups of regions, and their hosts have another form.
  if (region === 'eu' || region === 'us') return `aiplatform.${region}.rep.googleapis.com`;
  return `${region}-aiplatform.googleapis.com`;
}
