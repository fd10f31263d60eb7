/**
 * An agent's settings file can select a cloud too. These hold no secret, and without them it would quietly use the
 * user's default account or region.
 */
export const cloudVariables = [
  'AWS_PROFILE',
  'AWS_REGION',
  'AWS_DEFAULT_REGION',
  'GOOGLE_CLOUD_PROJECT',
  'GOOGLE_CLOUD_LOCATION',
];

/** What an agent that can use many vendors' models reads to reach them. */
export const modelVariables = {
  names: [
    'AI_GATEWAY_API_KEY',
    'HF_TOKEN',
    'AWS_BEARER_TOKEN_BEDROCK',
    'AZURE_RESOURCE_NAME',
    'GOOGLE_CLOUD_API_KEY',
    ...cloudVariables,
  ],
  prefixes: [
    'ANTHROPIC_',
    'AZURE_OPENAI_',
    'CEREBRAS_',
    'DEEPSEEK_',
    'FIREWORKS_',
    'GEMINI_',
    'GOOGLE_GENERATIVE_AI_',
    'GOOGLE_VERTEX_',
    'GROQ_',
    'KIMI_',
    'MINIMAX_',
    'MISTRAL_',
    'MOONSHOT_',
    'OPENAI_',
    'OPENCODE_',
    'OPENROUTER_',
    'TOGETHER_',
    'XAI_',
    'ZAI_',
  ],
};

/** Whether a variable that is a switch is turned on. */
export function isOn(value = ''): boolean {
  return !/^(0|false|no|off|)$/i.test(value.trim());
}
