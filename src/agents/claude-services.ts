import type { ModelService } from '../sandbox/needs.js';
import { isOn } from './model-variables.js';
import { type Environment, serviceFrom, servicesAt, vertexServices } from './sandbox-needs.js';

/** The hosts that Claude calls for its model, given its variables. */
export function claudeServices(env: Environment): ModelService[] {
  if (isOn(env.CLAUDE_CODE_USE_BEDROCK)) {
    const region = env.AWS_REGION || env.AWS_DEFAULT_REGION || 'us-east-1';
    return [{ url: env.ANTHROPIC_BEDROCK_BASE_URL || `https://bedrock-runtime.${region}.amazonaws.com` }];
  }
  if (isOn(env.CLAUDE_CODE_USE_VERTEX))
    return [...serviceFrom(env, 'ANTHROPIC_VERTEX_BASE_URL', []), ...vertexServices(env.CLOUD_ML_REGION)];

  const keys = ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN', 'CLAUDE_CODE_OAUTH_TOKEN'];
  const hasKey = keys.some((name) => env[name]);
  // A stored sign-in is refreshed at the second address.
  return [
    ...serviceFrom(env, 'ANTHROPIC_BASE_URL', keys, 'https://api.anthropic.com'),
    ...(hasKey ? [] : servicesAt('platform.claude.com')),
  ];
}
