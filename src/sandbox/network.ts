import { connect, type Socket } from 'node:net';
import type { Warn } from '../support/codes.js';
import { invalidOptions } from '../support/errors.js';
import { isLoopback } from '../support/loopback.js';
import { quote } from '../support/text.js';
import { proxyFor } from '../support/user-proxy.js';
import {
  type Destination,
  destinationOf,
  FIRST_UNPRIVILEGED_PORT,
  formatDestination,
  type HostRule,
  parseHost,
} from './hosts.js';
import { joinSockets } from './join-sockets.js';
import type { ModelService } from './needs.js';

/** Below the ports that the system hands out, so that a port which is forwarded later cannot be one of ours. */
const FIRST_OWN_PORT = 28_100;
const PROXY_VARIABLES = ['HTTP_PROXY', 'HTTPS_PROXY', 'ALL_PROXY'].flatMap((name) => [name, name.toLowerCase()]);
const NOT_PROXIED = 'localhost,127.0.0.1,::1';

type Accept = (socket: Socket) => void;

/** A loopback address inside the sandbox, and what serves its connections outside. */
export interface Route extends Destination {
  accept(socket: Socket): void | Promise<void>;
}

export interface NetworkOptions {
  readonly hosts: readonly string[];
  readonly services: readonly ModelService[];
  /** Refused with no warning. */
  readonly optionalHosts: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  /** Aborts when the sandbox ends. */
  readonly signal: AbortSignal;
  readonly warn: Warn;
}

/** Decides all the ways out of the sandbox. Returns them with the agent's environment, from which the keys are gone. */
export function planNetwork(options: NetworkOptions): { routes: Route[]; env: Record<string, string> } {
  const { env, signal, warn } = options;
  // A malformed proxy setting should fail the opening, not each request.
  for (const scheme of ['http', 'https']) proxyFor(new URL(`${scheme}://host.invalid`), env);
  const hosts = options.hosts.flatMap((host) => parseHost(host) ?? []);
  const services = options.services.map((service) => ({ ...service, url: parseServiceUrl(service.url) }));
  const serviceRules = services.map(({ url }): HostRule => ({ ...destinationOf(url), wildcard: false }));

  const routes = new Map<string, Route>();
  const add = (route: Route): string => {
    routes.set(formatDestination(route), route);
    return `http://${formatDestination(route)}`;
  };
  const freeAddress = (): Destination => {
    let port = FIRST_OWN_PORT;
    while ([...routes.values()].some((route) => route.port === port)) port++;
    return { name: '127.0.0.1', port };
  };
  for (const { name, port } of [...hosts, ...serviceRules]) {
    if (port && isLoopback(name)) add(forwardedPort({ name, port }));
    else if (NOT_PROXIED.split(',').includes(name))
      warn(
        'sandbox_host_refused',
        `${quote(name)} is listed with no port. To reach a local server at that address, add its port.`,
      );
  }

  const inner = { ...env };
  const gateways = new Map<string, { address: string; keys: Map<string, string> }>();
  for (const { url, keyVariables = [], redirect } of services) {
    const variables = keyVariables.filter((name) => env[name]?.trim());
    if (!redirect || variables.length === 0) continue;
    let gateway = gateways.get(url.origin);
    if (!gateway) {
      const keys = new Map<string, string>();
      const destination = destinationOf(url);
      // A local service keeps its address, since the agent's settings files may name it too.
      const address =
        isLoopback(destination.name) && url.protocol === 'http:' ? innerAddress(destination) : freeAddress();
      const accept = lazily(async () =>
        (await import('./gateway.js')).createGateway({ origin: new URL(url.origin), keys, env, signal, warn }),
      );
      gateway = { address: add({ ...address, accept }), keys };
      gateways.set(url.origin, gateway);
    }
    for (const name of variables) {
      // It is no secret, and it is the same in each session, because an agent may store it.
      const placeholder = `acp-host-placeholder-for-${name}`;
      gateway.keys.set(placeholder, String(env[name]).trim());
      inner[name] = placeholder;
    }
    Object.assign(inner, redirect(gateway.address + url.pathname.replace(/\/$/, '') + url.search));
  }

  const onRefused = (destination: Destination, address?: string): void => {
    if (!options.optionalHosts.includes(destination.name))
      warn('sandbox_host_refused', describeRefusal(destination, address));
  };
  const accept = lazily(async () =>
    (await import('./proxy.js')).createProxy({ hosts, services: serviceRules, env, onRefused }),
  );
  const proxy = add({ ...freeAddress(), accept });
  const proxied = Object.fromEntries(PROXY_VARIABLES.map((name) => [name, proxy]));
  return {
    routes: [...routes.values()],
    env: { ...inner, ...proxied, NO_PROXY: NOT_PROXIED, no_proxy: NOT_PROXIED, NODE_USE_ENV_PROXY: '1' },
  };
}

/** Makes one of the host's loopback ports reachable at the same address inside. */
export function forwardedPort(destination: Destination): Route {
  const { name: host, port } = destination;
  return {
    ...innerAddress(destination),
    accept: (socket) => joinSockets(socket, connect({ host, port, allowHalfOpen: true, noDelay: true })),
  };
}

export function innerAddress({ name, port }: Destination): Destination {
  return { name: name === 'localhost' ? '127.0.0.1' : name, port };
}

export function describeRefusal(destination: Destination, address?: string): string {
  const { name, port } = destination;
  const remedy = (host: string): string => `To allow it, add --allow-host ${host}, or list it in sandbox.hosts.`;
  const host = formatDestination(destination);
  if (address === undefined) {
    const isPlain = /^[\w.:[\]-]+$/.test(host);
    const shortest = port === 443 && !name.includes(':') ? name : host;
    return `The sandbox refused a connection to ${quote(host)}. ${isPlain ? remedy(shortest) : 'That is not a host.'}`;
  }
  const leadsTo = formatDestination({ name: address, port });
  return `The sandbox refused ${quote(host)}, because it leads to a private address. ${remedy(leadsTo)}`;
}

function parseServiceUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  // The text is left out, since a URL can hold a key.
  if (!url || !/^https?:$/.test(url.protocol) || url.username)
    throw invalidOptions("The base URL of the agent's model must be an http or https URL with no user name in it.");
  const { name, port } = destinationOf(url);
  if (isLoopback(name) && port < FIRST_UNPRIVILEGED_PORT)
    throw invalidOptions(
      `The sandbox cannot offer a local model on port ${port}. Use ${FIRST_UNPRIVILEGED_PORT} or above.`,
    );
  return url;
}

/** Loads a server at its first connection, which keeps it out of the cost of opening. */
function lazily(create: () => Promise<Accept>): Route['accept'] {
  let created: Promise<Accept> | undefined;
  return async (socket) => {
    created ??= create();
    (await created)(socket);
    socket.resume();
  };
}
