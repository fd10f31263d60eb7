import { dirname } from 'node:path';
import type { AgentError } from '../protocol/agent-error.js';
import type { ModelService } from '../sandbox/needs.js';
import { credentialsRefused, rateLimited, systemError } from './failures.js';
import type { KnownAgent } from './known-agent.js';
import { type Environment, serviceFrom, servicesAt, sharedSkills } from './sandbox-needs.js';

const MODES = 'https://agentclientprotocol.com/protocol/session-modes';
/** Each plan has an address of its own. */
const PLANS = ['individual', 'business', 'enterprise'];

export const copilot: KnownAgent = {
  name: 'copilot',
  title: 'GitHub Copilot',
  registryId: 'github-copilot-cli',
  command: 'copilot',
  args: ['--acp'],
  install: 'npm install -g @github/copilot',
  // It also takes GH_TOKEN and GITHUB_TOKEN, but those are often set for other work, with more rights.
  variables: { names: ['GH_HOST'], prefixes: ['COPILOT_'] },
  settingsPaths: ['.github', '.copilot', '.mcp.json', '.agents', '.claude'],
  acceptsHostFs: true,
  usageScope: 'session',

  // It reads every `*.instructions.md` in the folders that this variable lists. Over ACP it ignores `--add-dir`.
  instructions: {
    needs: ['variables', 'generated files'],
    apply(text, { env, writeFile }) {
      const folders = [env.COPILOT_CUSTOM_INSTRUCTIONS_DIRS, dirname(writeFile('host.instructions.md', text))];
      return { env: { COPILOT_CUSTOM_INSTRUCTIONS_DIRS: folders.filter(Boolean).join(',') } };
    },
  },

  sandbox: {
    folders: [
      {
        path: '.copilot',
        variable: 'COPILOT_HOME',
        settings: [
          ...['settings.json', 'mcp-config.json', 'lsp-config.json', 'copilot-instructions.md', 'instructions'],
          ...['agents', 'skills', 'hooks', 'installed-plugins'],
        ],
        signIns: ['config.json'],
      },
      sharedSkills,
    ],
    services,
  },

  // An MCP call has only a title, `server-tool`, which another server could match.
  dialect: { outputIncludesThoughts: true, failureInText, noticeInText },

  asking: {
    kind: 'asks',
    oldestVersion: '1.0.83',
    reportedNames: ['Copilot'],
    settings: [
      { id: 'mode', value: `${MODES}#agent`, safeValues: [`${MODES}#agent`, `${MODES}#plan`] },
      { id: 'allow_all', value: 'off', safeValues: ['off'] },
    ],
    // Some versions read any value as "on", even `false`.
    env: () => ({ COPILOT_ALLOW_ALL: undefined, COPILOT_ASSISTED_APPROVAL: undefined }),
  },
};

/** It sends each of its own errors as one chunk of the answer, and then ends the turn normally. */
function failureInText(chunk: string): AgentError | undefined {
  if (!chunk.startsWith('Error: ')) return undefined;
  if (/^Error: (Authentication failed|401 )/.test(chunk)) return credentialsRefused;
  return /\b429\b|rate limit/i.test(chunk) ? rateLimited : systemError;
}

/** Only the notices that we have seen are taken out, since a model may start a chunk with "Info: " too. */
function noticeInText(chunk: string): string | undefined {
  // The path of a new file, and the end of a turn after a denial. Both are known from the tool call.
  if (/^Info: (\/.*|Operation cancelled by user)$/.test(chunk)) return '';
  return /^Info: (.* Retrying\.\.\.)$/.exec(chunk)?.[1];
}

function services(env: Environment): ModelService[] {
  const keys = ['COPILOT_PROVIDER_API_KEY', 'COPILOT_PROVIDER_BEARER_TOKEN'];
  const ownProvider = serviceFrom(env, 'COPILOT_PROVIDER_BASE_URL', keys);
  if (ownProvider.length > 0) return ownProvider;
  const host = (env.COPILOT_GH_HOST || env.GH_HOST)?.trim().replace(/^https?:\/\/|\/+$/g, '');
  if (host && host !== 'github.com') return servicesAt(`api.${host}`, `copilot-api.${host}`);
  return servicesAt('api.github.com', 'api.githubcopilot.com', ...PLANS.map((plan) => `api.${plan}.githubcopilot.com`));
}
