import type { AgentDefinition } from '../../agents/known-agent.js';
import { isOn } from '../../agents/model-variables.js';
import { CERTIFICATE_VARIABLES } from '../../support/certificates.js';

export type Variables = Readonly<Record<string, string | undefined>>;
type VariableList = AgentDefinition['variables'];

const PROXIES = ['HTTP_PROXY', 'HTTPS_PROXY', 'ALL_PROXY'].flatMap((name) => [name, name.toLowerCase()]);
const PROXY_EXCEPTIONS = ['NO_PROXY', 'no_proxy'];
const OPT_OUTS = [
  ...['DO_NOT_TRACK', 'DISABLE_TELEMETRY', 'DISABLE_ERROR_REPORTING', 'DISABLE_AUTOUPDATER', 'DISABLE_UPDATES'],
  ...['DISABLE_BUG_COMMAND', 'DISABLE_FEEDBACK_COMMAND', 'NO_UPDATE_NOTIFIER', 'OTEL_SDK_DISABLED'],
];
/** The tools that an agent runs have opt-outs too, such as `NEXT_TELEMETRY_DISABLED` and `HOMEBREW_NO_ANALYTICS`. */
const OPT_OUT_ENDING = /_(TELEMETRY_(DISABLED?|OPT_?OUT)|(NO|DISABLE)_(TELEMETRY|ANALYTICS))$/;
const COMMON: VariableList = {
  names: [
    ...['HOME', 'PATH', 'USER', 'LOGNAME', 'SHELL', 'TMPDIR', 'LANG', 'LANGUAGE', 'TZ'],
    ...CERTIFICATE_VARIABLES,
    ...PROXIES,
    ...PROXY_EXCEPTIONS,
    ...OPT_OUTS,
  ],
  prefixes: ['LC_', 'XDG_'],
};
/** Only locations: options such as `NODE_OPTIONS` would change the agent itself, and a prefix would let tokens through. */
const TOOLCHAINS = [
  ...['JAVA_HOME', 'JDK_HOME', 'GRADLE_HOME', 'GRADLE_USER_HOME', 'MAVEN_HOME', 'M2_HOME', 'SDKMAN_DIR'],
  ...['ANDROID_HOME', 'ANDROID_SDK_ROOT', 'ANDROID_NDK_HOME', 'FLUTTER_ROOT', 'PUB_CACHE', 'DEVELOPER_DIR', 'SDKROOT'],
  ...[
    'VIRTUAL_ENV',
    'CONDA_PREFIX',
    'CONDA_DEFAULT_ENV',
    'CONDA_EXE',
    'MAMBA_ROOT_PREFIX',
    'PYENV_ROOT',
    'PYENV_VERSION',
  ],
  ...['GOROOT', 'GOPATH', 'GOBIN', 'GOMODCACHE', 'GOCACHE', 'CARGO_HOME', 'RUSTUP_HOME', 'RUSTUP_TOOLCHAIN'],
  ...['NVM_DIR', 'FNM_DIR', 'VOLTA_HOME', 'PNPM_HOME', 'COREPACK_HOME', 'BUN_INSTALL', 'DENO_DIR', 'DOTNET_ROOT'],
  ...['GEM_HOME', 'GEM_PATH', 'RBENV_ROOT', 'RBENV_VERSION', 'ASDF_DIR', 'ASDF_DATA_DIR', 'MISE_DATA_DIR'],
  ...['HOMEBREW_PREFIX', 'CUDA_HOME', 'CUDA_PATH', 'PKG_CONFIG_PATH', 'CMAKE_PREFIX_PATH', 'CC', 'CXX'],
];

/** A cloud's credentials open far more than a model, so they go only to an agent that has one of its switches. */
const CLOUDS: readonly (VariableList & { readonly switches: readonly string[] })[] = [
  {
    switches: [
      'CLAUDE_CODE_USE_BEDROCK',
      'CLAUDE_CODE_USE_MANTLE',
      'CLAUDE_CODE_USE_ANTHROPIC_AWS',
      'AWS_BEARER_TOKEN_BEDROCK',
    ],
    names: [],
    prefixes: ['AWS_'],
  },
  {
    switches: ['CLAUDE_CODE_USE_VERTEX', 'GOOGLE_GENAI_USE_VERTEXAI', 'GOOGLE_VERTEX_PROJECT'],
    names: ['GOOGLE_APPLICATION_CREDENTIALS', 'GOOGLE_API_KEY', 'GCLOUD_PROJECT', 'CLOUD_ML_REGION'],
    prefixes: ['GOOGLE_CLOUD_', 'CLOUDSDK_', 'VERTEX_'],
  },
  { switches: ['CLAUDE_CODE_USE_FOUNDRY', 'AZURE_RESOURCE_NAME'], names: [], prefixes: ['AZURE_'] },
];

/** The few variables that any program needs, those that this agent reads, and then the caller's. */
export function environmentFor(
  overrides: Variables = {},
  definition?: AgentDefinition,
  { isSandboxed = false } = {},
): Record<string, string> {
  const lists = definition ? [COMMON, definition.variables] : [COMMON];
  // In the sandbox, they would name folders that are hidden or read-only.
  if (!isSandboxed) lists.push({ names: TOOLCHAINS, prefixes: [] });
  const own = { ...definition?.defaultEnv, ...inherit(lists), ...overrides };
  const clouds = CLOUDS.filter(({ switches }) => switches.some((name) => isOn(own[name])));
  const all = Object.entries({ ...definition?.defaultEnv, ...inherit([...lists, ...clouds]), ...overrides });
  return Object.fromEntries(all.filter((entry): entry is [string, string] => entry[1] !== undefined));
}

function inherit(lists: readonly VariableList[]): Variables {
  const isListed = (name: string): boolean =>
    lists.some(({ names, prefixes }) => names.includes(name) || prefixes.some((prefix) => name.startsWith(prefix)));
  return Object.fromEntries(
    Object.entries(process.env).filter(([name]) => isListed(name) || OPT_OUT_ENDING.test(name)),
  );
}

/** Through a proxy, the host's tools could not be reached, and their token would leave the machine. */
export function bypassingProxyForLoopback(env: Readonly<Record<string, string>>): Record<string, string> {
  if (!PROXIES.some((name) => env[name])) return env;
  const extended = (name: string): string => {
    const list = env[name] || env.NO_PROXY || env.no_proxy;
    return list === '*' ? list : [list, '127.0.0.1'].filter(Boolean).join(',');
  };
  return { ...env, ...Object.fromEntries(PROXY_EXCEPTIONS.map((name) => [name, extended(name)])) };
}
