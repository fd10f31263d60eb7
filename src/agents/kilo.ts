import type { KnownAgent } from './known-agent.js';
import { modelVariables } from './model-variables.js';
import { askingMode } from './opencode-asking.js';
import { type OpenCodeProgram, SETTINGS_FOLDERS } from './opencode-config.js';
import { contextRoutes } from './opencode-context.js';
import { aiSdkServices, servicesAt, sharedSkills } from './sandbox-needs.js';

const FILES = ['kilo.json', 'kilo.jsonc', 'opencode.json', 'opencode.jsonc'];
const SETTINGS = ['config.json', ...FILES, 'AGENTS.md', 'rules', ...SETTINGS_FOLDERS];

/** Kilo is a fork of OpenCode, and still reads some of its names. */
const program: OpenCodeProgram = {
  name: 'kilo',
  files: FILES,
  folders: ['.kilocode', '.kilo'],
  defaultModes: ['code', 'build'],
};

export const kilo: KnownAgent = {
  name: 'kilo',
  title: 'Kilo',
  registryId: 'kilo',
  command: 'kilo',
  args: ['acp'],
  install: 'npm install -g @kilocode/cli',
  variables: { names: modelVariables.names, prefixes: ['KILO_', ...modelVariables.prefixes] },
  // Otherwise its model gets tools that wait for an answer in Kilo's own interface, so that the turn never ends.
  defaultEnv: { KILO_CLIENT: 'acp' },
  settingsPaths: [...program.folders, ...FILES, '.kilocodemodes', '.agents', '.claude'],
  acceptsHostFs: true,
  usageScope: 'last_model_call',
  ...contextRoutes(program),
  // An MCP call has only a title, `server_tool`, which another server could match.
  dialect: {},

  sandbox: {
    folders: [
      // Without the marker it adds an `allow` rule to the user's settings, and exits when they are read-only.
      { path: '.config/kilo', settings: SETTINGS, markers: ['.bash-permission-migrated'] },
      ...program.folders.map((path) => ({ path, settings: SETTINGS })),
      { path: '.local/share/kilo', signIns: ['auth.json'] },
      { path: '.claude', settings: ['CLAUDE.md', 'skills'] },
      sharedSkills,
    ],
    pathVariables: ['KILO_CONFIG', 'KILO_CONFIG_DIR', 'KILO_MODELS_PATH'],
    services: (env) => [
      ...aiSdkServices(env),
      // Its own gateway, and the catalog of all models.
      { url: env.KILO_API_URL?.trim() || 'https://api.kilo.ai' },
      ...servicesAt('models.dev'),
    ],
  },

  asking: { ...askingMode(program, { asksForEveryCommand: true }), oldestVersion: '7.7.2', reportedNames: ['Kilo'] },
};
