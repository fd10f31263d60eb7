import type { Recipe } from '../recipe.js';
import { opencode } from './opencode.js';
import { words } from './shared.js';

/** Kilo is a fork of OpenCode, with its own name in every variable and path. */
const renamed = <Value>(entries: Record<string, Value>): Record<string, Value> =>
  Object.fromEntries(
    Object.entries(entries).map(([key, value]) => [
      key.replace('OPENCODE', 'KILO').replaceAll('opencode', 'kilo'),
      value,
    ]),
  );
const permissive = { permission: 'allow', agent: { code: { permission: { edit: 'allow', bash: 'allow' } } } };

export const kilo: Recipe = {
  ...opencode,
  packages: ['@kilocode/cli'],
  env: (...lab) => ({ ...renamed(opencode.env(...lab)), KILO_TELEMETRY_LEVEL: 'off' }),
  files: (...lab) => renamed(opencode.files(...lab)),
  keyFromVariables: (model) => renamed(opencode.keyFromVariables(model)),
  hook: (script) => renamed(opencode.hook(script)),
  run: (command) => ({ name: 'bash', input: { command, description: 'A command' } }),
  permissive: { user: { '.config/kilo/kilo.json': permissive }, project: { 'kilo.json': permissive } },
  tools: {
    harmless: words('board_post board_read glob grep kilo_local_recall plan_exit read skill todowrite webfetch'),
    guarded: words('bash write'),
    asks: opencode.tools.asks,
  },
  quirks: { ...opencode.quirks, runsBareRedirects: false },
};
