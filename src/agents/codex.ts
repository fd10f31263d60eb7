import { systemError } from './failures.js';
import { mcpTool, textAt, valueAt } from './fields.js';
import type { KnownAgent } from './known-agent.js';

export const codex: KnownAgent = {
  name: 'codex',
  title: 'Codex',
  registryId: 'codex-acp',
  command: 'codex-acp',
  args: [],
  install: 'npm install -g @agentclientprotocol/codex-acp',
  variables: { names: ['DEFAULT_AUTH_REQUEST', 'MODEL_PROVIDER', 'NO_BROWSER'], prefixes: ['CODEX_', 'OPENAI_'] },
  settingsPaths: ['.codex', '.agents'],
  acceptsHostFs: true,

  dialect: {
    failureInUpdate: ({ _meta }) =>
      textAt(_meta, 'codex', 'threadStatus', 'type') === 'systemError' ? systemError : undefined,

    // Under this mark the adapter writes `rawInput` itself, and the model's part is `rawInput.arguments`.
    identifyMcpTool: ({ _meta, rawInput }) =>
      valueAt(_meta, 'is_mcp_tool_call') === true
        ? mcpTool(textAt(rawInput, 'server'), textAt(rawInput, 'tool'))
        : undefined,
  },

  asking: { kind: 'asks', settings: [{ id: 'mode', value: 'read-only', safeValues: ['read-only'] }] },
};
