import * as z from 'zod';
import type { AcpDialectSetting } from '../provider/dialect.js';
import { credentialsRefused, rateLimited } from './failures.js';
import { mcpTool, textAt } from './fields.js';
import type { KnownAgent } from './known-agent.js';

// It passes the model's HTTP status on as the JSON-RPC error code.
const failuresByCode = new Map([
  [401, credentialsRefused],
  [429, rateLimited],
]);

export const gemini: KnownAgent = {
  name: 'gemini',
  title: 'Gemini CLI',
  registryId: 'gemini',
  command: 'gemini',
  args: ['--acp'],
  install: 'npm install -g @google/gemini-cli',
  variables: { names: ['NO_BROWSER'], prefixes: ['GEMINI_', 'GOOGLE_'] },
  settingsPaths: ['.gemini', '.agents', '.env'],
  // It cannot create a file once the host has answered that the file is missing.
  acceptsHostFs: false,
  mcpRemedy:
    'Gemini starts MCP servers only in a folder that it trusts. If you trust this one, run `gemini` in it and say so, ' +
    'or set GEMINI_CLI_TRUST_WORKSPACE=true.',

  dialect: {
    classifyError: ({ code }) => failuresByCode.get(code),
    identifyMcpTool: ({ _meta }) =>
      mcpTool(textAt(_meta, 'gemini-cli', 'mcp', 'server_name'), textAt(_meta, 'gemini-cli', 'mcp', 'tool_name')),
    extraSettings: ({ models }) => modelSetting(models),
  },

  asking: {
    kind: 'asks',
    settings: [{ id: 'mode', value: 'default', safeValues: ['default', 'plan'] }],
    // The flag replaces `tools.allowed` from every settings file. No tool has this name.
    args: ['--allowed-tools=none'],
  },
};

const modelsSchema = z.object({
  currentModelId: z.string(),
  availableModels: z.array(z.object({ modelId: z.string(), name: z.string(), description: z.string().nullish() })),
});

/** It offers its models only through a draft of ACP that was never made stable. */
function modelSetting(models: unknown): AcpDialectSetting[] {
  const { data } = modelsSchema.safeParse(models);
  if (!data) return [];

  const currentValue = data.currentModelId;
  const options = data.availableModels.map(({ modelId, name, description }) => ({
    value: modelId,
    name,
    ...(description && { description }),
  }));
  // A model from the user's settings need not be in the list.
  if (!options.some(({ value }) => value === currentValue)) options.push({ value: currentValue, name: currentValue });

  const request = { method: 'session/set_model', parameter: 'modelId' };
  return [{ id: 'model', name: 'Model', category: 'model', currentValue, options, ...request }];
}
