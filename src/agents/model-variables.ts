/** What an agent that can use many vendors' models reads to reach them. */
export const modelVariables = {
  names: ['AI_GATEWAY_API_KEY', 'HF_TOKEN'],
  prefixes: [
    'ANTHROPIC_',
    'AZURE_OPENAI_',
    'CEREBRAS_',
    'DEEPSEEK_',
    'FIREWORKS_',
    'GEMINI_',
    'GOOGLE_GENERATIVE_AI_',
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
