import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { Agent } from 'node:http';
import { isIP, type LookupFunction, type Socket } from 'node:net';
import { RequestError, Server } from 'proxy-chain';
import { isLoopback } from '../support/loopback.js';
import { proxyFor } from '../support/user-proxy.js';
import { type Destination, formatDestination, type HostRule, isListed, mayLeadTo, normalizeName } from './hosts.js';

export interface ProxyRules {
  readonly hosts: readonly HostRule[];
  /** The agent's own services. The user chose them, so they may lie in a private network. */
  readonly services: readonly HostRule[];
  /** Holds the user's own proxy settings. */
  readonly env: Readonly<Record<string, string>>;
  /** `address` is set if the name is allowed, but the address that it leads to is not. */
  onRefused(destination: Destination, address?: string): void;
}

/** An HTTP proxy that lets through only the listed hosts. Returns the function that takes its connections. */
export function createProxy(rules: ProxyRules): (socket: Socket) => void {
  // A shared agent could hand over a connection that was opened under other rules.
  const httpAgent = new Agent();
  const proxy = new Server({
    prepareRequestFunction: async ({ hostname, port, isHttp }) => ({
      ...(await route({ name: normalizeName(hostname) ?? '', port }, isHttp, rules)),
      httpAgent,
    }),
  });
  return (socket) => {
    // proxy-chain drops a connection that has no address, and a Unix socket has none.
    Object.defineProperty(socket, 'remoteAddress', { value: '127.0.0.1' });
    proxy.server.emit('connection', socket);
  };
}

async function route(
  destination: Destination,
  isHttp: boolean,
  { hosts, services, env, onRefused }: ProxyRules,
): Promise<{ upstreamProxyUrl?: string; dnsLookup?: typeof import('node:dns').lookup }> {
  const { name, port } = destination;
  const refuse = (address?: string): Error => {
    onRefused(destination, address);
    return new RequestError(`The sandbox does not allow ${formatDestination(destination)}.`, 403);
  };
  const isService = isListed(services, destination);
  if (!isService && !isListed(hosts, destination)) throw refuse();

  const url = new URL(`${isHttp ? 'http' : 'https'}://${formatDestination(destination)}`);
  const upstreamProxyUrl = isLoopback(name) ? undefined : proxyFor(url, env);
  if (isService || isIP(name) || isLoopback(name)) return { upstreamProxyUrl };

  const found = await lookup(name, { all: true }).catch(() => []);
  const allowed = found.filter(({ address }) => mayLeadTo(hosts, address, port));
  const refused = found.find((entry) => !allowed.includes(entry));
  // The user's proxy chooses among the addresses itself, and may be alone in being able to resolve the name.
  if (refused && (upstreamProxyUrl || allowed.length === 0)) throw refuse(refused.address);
  if (upstreamProxyUrl) return { upstreamProxyUrl };
  if (allowed.length === 0) throw new RequestError(`${name} could not be resolved.`, 502);
  return { dnsLookup: answering(allowed) as typeof import('node:dns').lookup };
}

/** Connects to the addresses that were judged. A second lookup could give others. */
function answering(addresses: LookupAddress[]): LookupFunction {
  const [{ address, family }] = addresses as [LookupAddress];
  return (_name, { all }, answer) => process.nextTick(() => answer(null, all ? addresses : address, family));
}
