import type { KnownAgent } from './known-agent.js';
import { modelVariables } from './model-variables.js';

export const pi: KnownAgent = {
  name: 'pi',
  title: 'pi',
  registryId: 'pi-acp',
  command: 'pi-acp',
  args: [],
  install: 'npm install -g pi-acp @earendil-works/pi-coding-agent',
  variables: { names: modelVariables.names, prefixes: ['PI_', ...modelVariables.prefixes] },
  settingsPaths: ['.pi', '.agents'],
  acceptsHostFs: true,
  // It sends its banner as a message, just after the result of `session/new`.
  dialect: { quietAfterOpeningMs: 250 },
  asking: { kind: 'never', reason: 'pi has no permission system: it edits files and runs commands without asking.' },
};
