import type { KnownAgent } from './known-agent.js';
import { modelVariables } from './model-variables.js';
import { askingMode } from './opencode-asking.js';
import { type OpenCodeProgram, SETTINGS_FOLDERS } from './opencode-config.js';
import { contextRoutes } from './opencode-context.js';
import { aiSdkServices, servicesAt, sharedSkills } from './sandbox-needs.js';

const FILES = ['opencode.json', 'opencode.jsonc'];
const SETTINGS = ['config.json', ...FILES, 'AGENTS.md', ...SETTINGS_FOLDERS];
const program: OpenCodeProgram = { name: 'opencode', files: FILES, folders: ['.opencode'], defaultModes: ['build'] };

export const opencode: KnownAgent = {
  name: 'opencode',
  title: 'OpenCode',
  registryId: 'opencode',
  command: 'opencode',
  args: ['acp'],
  install: 'npm install -g opencode-ai',
  variables: modelVariables,
  settingsPaths: ['.opencode', 'opencode.json', 'opencode.jsonc', '.agents', '.claude'],
  acceptsHostFs: true,
  usageScope: 'last_model_call',
  ...contextRoutes(program),
  // An MCP call has only a title, `server_tool`, which another server could match.
  dialect: {},

  sandbox: {
    folders: [
      { path: '.config/opencode', settings: SETTINGS },
      { path: '.opencode', settings: SETTINGS },
      { path: '.local/share/opencode', signIns: ['auth.json'] },
      { path: '.claude', settings: ['CLAUDE.md', 'skills'] },
      sharedSkills,
    ],
    pathVariables: ['OPENCODE_CONFIG', 'OPENCODE_CONFIG_DIR', 'OPENCODE_MODELS_PATH'],
    services: (env) => [
      ...aiSdkServices(env),
      // Its own models, which need no key, and its catalog of all models.
      ...servicesAt('opencode.ai', 'models.opencode.ai'),
    ],
  },

  asking: {
    ...askingMode(program, { asksForEveryCommand: false }),
    oldestVersion: '1.15.13',
    reportedNames: ['OpenCode'],
  },
};
