import type { ModelService } from '../sandbox/needs.js';
import { isOn } from './model-variables.js';
import { type Environment, serviceFrom, servicesAt, vertexServices } from './sandbox-needs.js';

/** Each variable selects a cloud. Several can be on at once, as Bedrock and Mantle often are. */
const CLOUDS: Readonly<Record<string, (env: Environment) => ModelService[]>> = {
  CLAUDE_CODE_USE_BEDROCK: (env) => [
    { url: env.ANTHROPIC_BEDROCK_BASE_URL || `https://${awsHost(env, 'bedrock-runtime')}` },
    // It lists the account's models here.
    ...servicesAt(awsHost(env, 'bedrock')),
    ...awsSignIn(env),
  ],
  CLAUDE_CODE_USE_MANTLE: (env) => [
    { url: env.ANTHROPIC_BEDROCK_MANTLE_BASE_URL || `https://bedrock-mantle.${awsRegion(env)}.api.aws` },
    ...awsSignIn(env),
  ],
  CLAUDE_CODE_USE_ANTHROPIC_AWS: (env) => [
    { url: env.ANTHROPIC_AWS_BASE_URL || `https://aws-external-anthropic.${awsRegion(env)}.api.aws` },
    ...awsSignIn(env),
  ],
  CLAUDE_CODE_USE_VERTEX: (env) => [
    ...serviceFrom(env, 'ANTHROPIC_VERTEX_BASE_URL', []),
    ...vertexServices(env.CLOUD_ML_REGION || 'us-east5', ...regionsOfSingleModels(env)),
  ],
  CLAUDE_CODE_USE_FOUNDRY: ({ ANTHROPIC_FOUNDRY_RESOURCE: resource, ...env }) => [
    ...serviceFrom(env, 'ANTHROPIC_FOUNDRY_BASE_URL', [], resource && `https://${resource}.services.ai.azure.com`),
    ...(env.ANTHROPIC_FOUNDRY_API_KEY ? [] : servicesAt('login.microsoftonline.com')),
  ],
};

/** The hosts that Claude calls for its model, given its variables. */
export function claudeServices(env: Environment): ModelService[] {
  const clouds = Object.entries(CLOUDS).filter(([name]) => isOn(env[name]));
  if (clouds.length > 0) return clouds.flatMap(([, services]) => services(env));

  const keys = ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN', 'CLAUDE_CODE_OAUTH_TOKEN'];
  const hasKey = keys.some((name) => env[name]);
  // A stored sign-in is refreshed at the second address.
  return [
    ...serviceFrom(env, 'ANTHROPIC_BASE_URL', keys, 'https://api.anthropic.com'),
    ...(hasKey ? [] : servicesAt('platform.claude.com')),
  ];
}

function regionsOfSingleModels(env: Environment): string[] {
  return Object.entries(env).flatMap(([name, region]) => (name.startsWith('VERTEX_REGION_') && region ? [region] : []));
}

function awsRegion(env: Environment): string {
  return env.AWS_REGION || env.AWS_DEFAULT_REGION || 'us-east-1';
}

function awsHost(env: Environment, service: string): string {
  const region = awsRegion(env);
  return `${service}.${region}.amazonaws.com${region.startsWith('cn-') ? '.cn' : ''}`;
}

/** A role or a single sign-on is exchanged for keys at these hosts. */
function awsSignIn(env: Environment): ModelService[] {
  if (env.AWS_BEARER_TOKEN_BEDROCK) return [];
  return servicesAt(...['sts', 'portal.sso', 'oidc'].map((service) => awsHost(env, service)));
}
