// The `proxy-from-env` package does this job, but only for `process.env`. An agent has an environment of its own.
import { invalidOptions } from './errors.js';

type Environment = Readonly<Record<string, string | undefined>>;

/** The proxy that `env` sets for `url`, read as curl reads it. Nothing means a direct connection. */
export function proxyFor(url: URL, env: Environment): string | undefined {
  const isSecure = url.protocol === 'https:' || url.protocol === 'wss:';
  const name = isSecure ? 'https_proxy' : 'http_proxy';
  const proxy = read(env, name) ?? read(env, 'all_proxy');
  const port = url.port || (isSecure ? '443' : '80');
  const exceptions = (read(env, 'no_proxy') ?? '').toLowerCase().split(/[\s,]+/);
  if (!proxy || exceptions.some((entry) => covers(entry, url.hostname, port))) return undefined;

  const withScheme = proxy.includes('://') ? proxy : `http://${proxy}`;
  if (URL.canParse(withScheme)) return withScheme;
  // The value is left out, since it can hold a password.
  throw invalidOptions(`${name.toUpperCase()} or ALL_PROXY is not a URL. Write it as http://host:port.`);
}

function read(env: Environment, name: string): string | undefined {
  return env[name]?.trim() || env[name.toUpperCase()]?.trim() || undefined;
}

function covers(entry: string, hostname: string, port: string): boolean {
  const domain = entry.replace(/^\*?\./, '');
  const spellings = [hostname, `${hostname}:${port}`, hostname.replace(/^\[|\]$/g, '')];
  return entry === '*' || (domain !== '' && spellings.some((host) => host === domain || host.endsWith(`.${domain}`)));
}
