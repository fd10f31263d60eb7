import type { ToolCallUpdate } from '@agentclientprotocol/sdk';
import { splitMcpToolName, textAt } from './fields.js';
import type { KnownAgent } from './known-agent.js';
import { serviceFrom, servicesAt, sharedSkills } from './sandbox-needs.js';

export const kimi: KnownAgent = {
  name: 'kimi',
  title: 'Kimi Code',
  registryId: 'kimi',
  command: 'kimi',
  args: ['acp'],
  install: 'npm install -g @moonshot-ai/kimi-code',
  variables: { names: [], prefixes: ['KIMI_'] },
  settingsPaths: ['.kimi-code', '.mcp.json', '.agents'],
  acceptsHostFs: true,

  sandbox: {
    folders: [
      {
        path: '.kimi-code',
        variable: 'KIMI_CODE_HOME',
        settings: ['config.toml', 'mcp.json', 'region', 'workspace-trust', 'AGENTS.md', 'agents', 'skills', 'plugins'],
        // The second is the global region's.
        signIns: ['credentials/kimi-code.json', 'credentials/kimi-code-env-0e4f99c69cc27850.json'],
        signInFolders: ['credentials', 'oauth'],
      },
      sharedSkills,
    ],
    services: (env) =>
      env.KIMI_MODEL_BASE_URL?.trim()
        ? serviceFrom(env, 'KIMI_MODEL_BASE_URL', ['KIMI_MODEL_API_KEY'])
        : servicesAt('api.kimi.com', 'auth.kimi.com', 'api.kimi.ai', 'auth.kimi.ai'),
  },

  dialect: {
    argumentsInContent,
    identifyMcpTool,
    withoutInventedText: (text, speaker) => (speaker === 'user' && text.startsWith('<system-reminder>') ? '' : text),
  },

  // Version 2.1.0 accepts `[[permission.rules]]` in its settings, but never loads them.
  asking: {
    kind: 'never',
    reason: 'Kimi Code edits the files of a git repository without asking, whatever its settings.',
  },
};

/**
 * It has `rawInput` only after the approval. Before that, each frame holds all the arguments so far, as text. Almost
 * all of those are incomplete, and the last characters tell most of them without a parse.
 */
function argumentsInContent(toolCall: ToolCallUpdate): unknown {
  const text = toolCall.status === 'in_progress' ? onlyText(toolCall) : undefined;
  if (!text?.startsWith('{') || !text.endsWith('}')) return undefined;
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** In an approval, and only there, the title is always the tool's name. */
function identifyMcpTool(toolCall: ToolCallUpdate) {
  const { title, status } = toolCall;
  const isApproval = !status && onlyText(toolCall) === `Requesting approval to Approve ${title}`;
  return isApproval && title ? splitMcpToolName(title) : undefined;
}

function onlyText({ content }: ToolCallUpdate): string | undefined {
  return content?.length === 1 ? textAt(content[0], 'content', 'text') : undefined;
}
