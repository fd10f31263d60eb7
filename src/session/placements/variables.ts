import type { AgentDefinition } from '../../agents/known-agent.js';

export type Variables = Readonly<Record<string, string | undefined>>;

const PROXIES = ['HTTP_PROXY', 'HTTPS_PROXY', 'ALL_PROXY'].flatMap((name) => [name, name.toLowerCase()]);
const PROXY_EXCEPTIONS = ['NO_PROXY', 'no_proxy'];
const COMMON: AgentDefinition['variables'] = {
  names: [
    ...['HOME', 'PATH', 'USER', 'LOGNAME', 'SHELL', 'TMPDIR', 'LANG', 'LANGUAGE', 'TZ'],
    ...['SSL_CERT_FILE', 'SSL_CERT_DIR', 'NODE_EXTRA_CA_CERTS'],
    ...PROXIES,
    ...PROXY_EXCEPTIONS,
  ],
  prefixes: ['LC_', 'XDG_'],
};

/** The few variables that any program needs, those that this agent reads, and then the caller's. */
export function environmentFor(overrides: Variables = {}, definition?: AgentDefinition): Record<string, string> {
  const lists = definition ? [COMMON, definition.variables] : [COMMON];
  const inherited = Object.entries(process.env).filter(([name]) =>
    lists.some(({ names, prefixes }) => names.includes(name) || prefixes.some((prefix) => name.startsWith(prefix))),
  );
  const all = Object.entries({ ...definition?.defaultEnv, ...Object.fromEntries(inherited), ...overrides });
  return Object.fromEntries(all.filter((entry): entry is [string, string] => entry[1] !== undefined));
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
