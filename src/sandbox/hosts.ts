// The rules on which hosts may be reached. Nothing here opens a connection or resolves a name.
import { BlockList, isIP } from 'node:net';
import { isLoopback } from '../support/loopback.js';
import { quote } from '../support/text.js';

/** The sandbox has no privilege, so it cannot listen below this port. */
export const FIRST_UNPRIVILEGED_PORT = 1024;
const MAX_NAME_LENGTH = 253;
const ANY_PUBLIC = '*';
const HOST = /^(\*\.)?([\p{L}\p{N}\p{M}_.-]+|^\*|\[[\da-fA-F:.]+\])(?::(\d{1,5}))?$/u;

const PRIVATE_IPV4 = [
  ...['0.0.0.0/8', '10.0.0.0/8', '100.64.0.0/10', '127.0.0.0/8', '169.254.0.0/16', '172.16.0.0/12'],
  ...['192.0.0.0/24', '192.168.0.0/16', '198.18.0.0/15', '224.0.0.0/3'],
];
/** All that lies outside the global range, and the two tunnels within it, which can lead to any IPv4 address. */
const PRIVATE_IPV6 = ['::/3', '4000::/2', '8000::/1', '2001::/32', '2002::/16'];
/** Prefixes under which an IPv6 address stands for the IPv4 address at its end. */
const EMBEDDED_IPV4 = /^(?:::ffff|64:ff9b:):([\da-f]{1,4}):([\da-f]{1,4})$/;

export interface Destination {
  /** In lower case, with no brackets and no final dot. */
  readonly name: string;
  readonly port: number;
}

export interface HostRule {
  readonly name: string;
  /** Absent for any port. */
  readonly port: number | undefined;
  /** Whether it covers the names below `name` instead of `name` itself. */
  readonly wildcard: boolean;
}

export function parseHost(text: string): HostRule | undefined {
  const [, star, written, digits] = HOST.exec(text) ?? [];
  const name = written === ANY_PUBLIC ? written : written && normalizeName(written);
  const port = digits === undefined ? undefined : Number(digits);
  if (!name || name.length > MAX_NAME_LENGTH || name.split('.').includes('')) return undefined;
  if ((star && isIP(name)) || port === 0 || (port ?? 0) > 65_535) return undefined;
  return { name, port, wildcard: Boolean(star) };
}

export function findHostProblem(text: string): string | undefined {
  const rule = parseHost(text);
  if (!rule) return `${quote(text)} is not a host. Write "name", "*.name", "name:port" or "*", with no scheme or path`;
  if (isLoopback(rule.name) && (rule.port ?? FIRST_UNPRIVILEGED_PORT) < FIRST_UNPRIVILEGED_PORT)
    return `${quote(text)} cannot be offered in the sandbox. Serve it on port ${FIRST_UNPRIVILEGED_PORT} or above`;
  return undefined;
}

/** Gives each name and each address one spelling, as a URL does. Returns nothing for text that is neither. */
export function normalizeName(written: string): string | undefined {
  const url = `http://${isIP(written) === 6 ? `[${written}]` : written}`;
  return URL.canParse(url) ? new URL(url).hostname.replace(/^\[|\]$|\.$/g, '') : undefined;
}

export function destinationOf({ hostname, port, protocol }: URL): Destination {
  return { name: normalizeName(hostname) ?? hostname, port: Number(port || (protocol === 'https:' ? 443 : 80)) };
}

export function formatDestination({ name, port }: Destination): string {
  return `${isIP(name) === 6 ? `[${name}]` : name}:${port}`;
}

export function isListed(rules: readonly HostRule[], { name, port }: Destination): boolean {
  return rules.some((rule) => covers(rule, name) && (rule.port ?? port) === port);
}

function covers(rule: HostRule, name: string): boolean {
  if (rule.name === ANY_PUBLIC) return isIP(name) ? isPublicAddress(name) : name !== '' && !isLoopback(name);
  return rule.wildcard ? name.endsWith(`.${rule.name}`) : name === rule.name;
}

/** Whether a listed name may lead to `address`. Whoever owns the name chooses the address, so it is judged too. */
export function mayLeadTo(rules: readonly HostRule[], address: string, port: number): boolean {
  const name = normalizeName(address);
  return name !== undefined && isIP(name) !== 0 && (isPublicAddress(name) || isListed(rules, { name, port }));
}

function isPublicAddress(address: string): boolean {
  const [, high, low] = EMBEDDED_IPV4.exec(address) ?? [];
  if (high && low) return isPublicAddress(normalizeName(`0x${high}${low.padStart(4, '0')}`) ?? '');
  if (isIP(address) === 0) return false;
  const family = isIP(address) === 4 ? 'ipv4' : 'ipv6';
  const ranges = new BlockList();
  for (const range of family === 'ipv4' ? PRIVATE_IPV4 : PRIVATE_IPV6) {
    const [network = '', prefix] = range.split('/');
    ranges.addSubnet(network, Number(prefix), family);
  }
  return !ranges.check(address, family);
}
