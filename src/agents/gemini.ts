import { legacyModelSetting } from '../provider/legacy-models.js';
import type { ModelService } from '../sandbox/needs.js';
import { credentialsRefused, rateLimited } from './failures.js';
import { mcpTool, textAt } from './fields.js';
import { includeDirectories } from './include-directories.js';
import type { KnownAgent } from './known-agent.js';
import { isOn } from './model-variables.js';
import { type Environment, serviceFrom, servicesAt, sharedSkills, vertexServices } from './sandbox-needs.js';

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
  // It has no route for instructions: GEMINI_SYSTEM_MD would replace its system prompt.
  additionalDirectories: includeDirectories,
  dropsImagesBesideFiles: true,
  usageScope: 'turn',
  mcpRemedy:
    'Gemini starts MCP servers only in a folder that it trusts. If you trust this one, run `gemini` in it and say so, ' +
    'or set GEMINI_CLI_TRUST_WORKSPACE=true.',

  sandbox: {
    folders: [
      {
        path: '.gemini',
        homeVariable: 'GEMINI_CLI_HOME',
        settings: [
          ...['settings.json', '.env', 'GEMINI.md', 'trustedFolders.json', 'policies'],
          ...['agents', 'commands', 'skills', 'extensions'],
        ],
        signIns: ['oauth_creds.json'],
      },
      sharedSkills,
    ],
    pathVariables: [
      ...['GEMINI_CLI_SYSTEM_SETTINGS_PATH', 'GEMINI_CLI_SYSTEM_DEFAULTS_PATH'],
      ...['GEMINI_CLI_TRUSTED_FOLDERS_PATH', 'GEMINI_SYSTEM_MD'],
    ],
    services,
    // The account's address, and telemetry. The first also serves uploads, so it stays closed.
    optionalHosts: ['www.googleapis.com', 'play.googleapis.com'],
  },

  dialect: {
    classifyError: ({ code }) => failuresByCode.get(code),
    identifyMcpTool: ({ _meta }) =>
      mcpTool(textAt(_meta, 'gemini-cli', 'mcp', 'server_name'), textAt(_meta, 'gemini-cli', 'mcp', 'tool_name')),
    withoutInventedText(text, speaker) {
      if (speaker === 'agent') return text.replace(/\[Function Call: [\w.:-]{1,256}\]/g, '');
      return /^\s*(<session_context>|\[Function Response: )/.test(text) ? '' : text;
    },
    extraSettings: legacyModelSetting,
  },

  asking: {
    kind: 'asks',
    oldestVersion: '0.47.0',
    reportedNames: ['gemini-cli'],
    settings: [{ id: 'mode', value: 'default', safeValues: ['default', 'plan'] }],
    // The flag replaces `tools.allowed` from every settings file. No tool has this name.
    args: ['--allowed-tools=none'],
  },
};

function services(env: Environment): ModelService[] {
  return [
    ...serviceFrom(env, 'GOOGLE_GEMINI_BASE_URL', ['GEMINI_API_KEY'], 'https://generativelanguage.googleapis.com'),
    ...serviceFrom(env, 'GOOGLE_VERTEX_BASE_URL', ['GOOGLE_API_KEY']),
    ...(isOn(env.GOOGLE_GENAI_USE_VERTEXAI) ? vertexServices(env.GOOGLE_CLOUD_LOCATION) : []),
    // A Google sign-in has a service of its own. Its settings may choose that even when a key is set.
    ...(env.GOOGLE_GEMINI_BASE_URL ? [] : servicesAt('cloudcode-pa.googleapis.com', 'oauth2.googleapis.com')),
  ];
}
