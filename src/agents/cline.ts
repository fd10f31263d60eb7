import { textAt } from './fields.js';
import type { KnownAgent } from './known-agent.js';
import { servicesAt, sharedSkills } from './sandbox-needs.js';

export const cline: KnownAgent = {
  name: 'cline',
  title: 'Cline',
  registryId: 'cline',
  command: 'cline',
  args: ['--acp'],
  install: 'npm install -g cline',
  variables: { names: [], prefixes: ['CLINE_'] },
  // By default it starts a daemon that all of the user's Cline sessions share. Closing one session would end it.
  defaultEnv: { CLINE_SESSION_BACKEND_MODE: 'local' },
  settingsPaths: ['.cline', '.clinerules', '.agents'],
  acceptsHostFs: true,

  sandbox: {
    folders: [
      {
        path: '.cline',
        variable: 'CLINE_DIR',
        settings: ['rules', 'skills', 'workflows', 'agents', 'hooks', 'plugins'],
      },
      {
        path: '.cline/data',
        variable: 'CLINE_DATA_DIR',
        settings: ['settings/global-settings.json', 'settings/cline_mcp_settings.json'],
        signIns: ['settings/providers.json'],
        signInVariables: { CLINE_PROVIDER_SETTINGS_PATH: 'settings/providers.json' },
      },
      sharedSkills,
    ],
    // Only a file sets a base URL, so CLINE_API_KEY goes inside. A sign-in is refreshed at the second address.
    services: () => servicesAt('api.cline.bot', 'api.workos.com'),
    optionalHosts: ['data.cline.bot'],
  },

  dialect: {
    readsOnlyText: true,
    // Each configured sub-agent is a tool with a name of its own, and all of them take a `task`.
    describeGrant: ({ rawInput }) =>
      textAt(rawInput, 'task') &&
      'If this starts a sub-agent, it can then edit files and use its other tools without asking.',
  },
  asking: {
    kind: 'asks',
    oldestVersion: '3.0.57',
    reportedNames: ['cline'],
    settings: [{ id: 'auto_approve', value: 'false', safeValues: ['false'] }],
  },
};
