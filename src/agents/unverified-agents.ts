import type { AgentDefinition } from './known-agent.js';

/** An agent that has a name here, whether or not it is tested. */
export type NamedAgent = AgentDefinition & { readonly registryId?: string };

type Row = readonly [name: string, registryId: string | undefined, title: string, commandLine: string];

/**
 * How the ACP registry, or the agent's maker, says to start each agent that we have not run. A known agent with the
 * same name or registry ID replaces its row.
 *
 * Each program is looked up on PATH, so its name must be the product's own. Cursor also installs itself as `agent`,
 * which could be anything.
 */
const ROWS: readonly Row[] = [
  ['agoragentic', 'agoragentic-acp', 'Agoragentic', 'agoragentic-mcp --acp'],
  ['amp', 'amp-acp', 'Amp', 'amp-acp'],
  ['auggie', 'auggie', 'Auggie CLI', 'auggie --acp'],
  ['autohand', 'autohand', 'Autohand Code', 'autohand-acp'],
  ['codebuddy', 'codebuddy-code', 'Codebuddy Code', 'codebuddy --acp'],
  ['cortex', 'cortex-code', 'Cortex Code', 'cortex acp serve'],
  ['corust', 'corust-agent', 'Corust Agent', 'corust-agent-acp'],
  ['crow', 'crow-cli', 'crow-cli', 'crow-cli acp'],
  ['cursor', 'cursor', 'Cursor', 'cursor-agent acp'],
  ['deepagents', 'deepagents', 'DeepAgents', 'deepagents-acp'],
  ['devin', 'devin', 'Devin', 'devin acp'],
  ['dimcode', 'dimcode', 'DimCode', 'dimcode acp'],
  ['dirac', 'dirac', 'Dirac', 'dirac --acp'],
  ['droid', 'factory-droid', 'Factory Droid', 'droid exec --output-format acp-daemon'],
  ['fast-agent', 'fast-agent', 'fast-agent', 'fast-agent-acp -x'],
  ['glm', 'glm-acp-agent', 'GLM Agent', 'glm-acp-agent'],
  ['goose', 'goose', 'goose', 'goose acp'],
  ['harn', 'harn', 'Harn', 'harn serve acp'],
  ['junie', 'junie', 'Junie', 'junie --acp=true'],
  ['kiro', undefined, 'Kiro', 'kiro-cli acp'],
  ['minion', 'minion-code', 'Minion Code', 'minion-code acp'],
  ['nova', 'nova', 'Nova', 'nova acp'],
  ['pool', 'poolside', 'Poolside', 'pool acp'],
  ['qoder', 'qoder', 'Qoder CLI', 'qodercli --acp'],
  ['sigit', 'sigit', 'siGit Code', 'sigit'],
  ['stakpak', 'stakpak', 'Stakpak', 'stakpak acp'],
  ['vibe', 'mistral-vibe', 'Mistral Vibe', 'vibe-acp'],
  ['vtcode', 'vtcode', 'VT Code', 'vtcode acp'],
];

/** The variables that their registry entries set. */
const VARIABLES: Readonly<Record<string, AgentDefinition['defaultEnv']>> = {
  auggie: { AUGMENT_DISABLE_AUTO_UPDATE: '1' },
  droid: { DROID_DISABLE_AUTO_UPDATE: 'true', FACTORY_DROID_AUTO_UPDATE_ENABLED: 'false' },
  vtcode: { VT_ACP_ENABLED: '1', VT_ACP_ZED_ENABLED: '1' },
};

/** Settings in a project, beside the dot-folder that has the agent's name. */
const OTHER_SETTINGS: Readonly<Record<string, readonly string[]>> = {
  auggie: ['.augment'],
  droid: ['.factory'],
  pool: ['.poolside'],
  vtcode: ['vtcode.toml'],
};

export const tabledAgents: readonly NamedAgent[] = ROWS.map(([name, registryId, title, commandLine]) => {
  const [command = '', ...args] = commandLine.split(' ');
  return {
    name,
    registryId,
    title,
    command,
    args,
    install: registryId ? `acp-host agents install ${registryId}` : '',
    variables: { names: [], prefixes: [] },
    defaultEnv: VARIABLES[name],
    settingsPaths: [`.${name}`, ...(OTHER_SETTINGS[name] ?? [])],
    acceptsHostFs: true,
    dialect: {},
    asking: { kind: 'unverified', settings: [] },
  };
});
