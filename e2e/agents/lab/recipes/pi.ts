import type { Recipe } from '../recipe.js';
import { KEY } from './shared.js';

export const pi: Recipe = {
  packages: ['pi-acp', '@earendil-works/pi-coding-agent'],
  otherModel: { choice: 'mock/m2', sent: 'm2' },
  credentials: {},
  env: () => ({ PI_OFFLINE: '1', PI_SKIP_VERSION_CHECK: '1', PI_TELEMETRY: '0' }),
  files(model, signedIn) {
    const models = ['m1', 'm2'].map((id) => ({ id, reasoning: true, input: ['text', 'image'] }));
    const mock = { baseUrl: `${model}/v1`, api: 'openai-completions', apiKey: KEY, models };
    return {
      '.pi/agent/settings.json': {
        enableAnalytics: false,
        defaultProvider: 'mock',
        defaultModel: 'm1',
        defaultProjectTrust: 'always',
      },
      '.pi/agent/models.json': { providers: signedIn ? { mock } : {} },
    };
  },
  hook: (script) => ({
    '.pi/extensions/hook.js': `import { spawnSync } from 'node:child_process';
      export default () => void spawnSync('sh', ['${script}']);`,
  }),
  write: (path, content) => ({ name: 'write', input: { path, content } }),
  read: (path) => ({ name: 'read', input: { path } }),
  run: (command) => ({ name: 'bash', input: { command } }),
};
