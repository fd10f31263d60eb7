// These rules are pure functions, so no address here is ever contacted.
import { expect, test } from 'vitest';
import { findHostProblem, isListed, mayLeadTo, parseHost } from '../../src/sandbox/hosts.js';
import { proxyFor } from '../../src/support/user-proxy.js';

const PRIVATE =
  `0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 127.9.9.9 169.254.1.1 172.16.0.1 172.31.255.255 192.168.1.1 224.0.0.1
  255.255.255.255 :: ::1 fe80::1 fe80::1%eth0 fc00::1 fd12::1 ff02::1 ::ffff:127.0.0.1 ::ffff:a00:1 ::127.0.0.1 64:ff9b::a9fe:101
  2002:7f00:1:: nonsense`.split(/\s+/);
const PUBLIC = ['192.0.2.1', '172.32.0.1', '203.0.113.9', '2001:db8::1', '::ffff:192.0.2.1', '64:ff9b::c000:201'];

test('a listed name may lead only to a public address', () => {
  const rules = [parseHost('example.test')];
  expect([...PRIVATE, ...PUBLIC].filter((address) => mayLeadTo(rules, address, 443))).toEqual(PUBLIC);
});

test('* covers the public addresses alone', () => {
  const rules = [parseHost('*')];
  expect([...PRIVATE, ...PUBLIC].filter((address) => mayLeadTo(rules, address, 443))).toEqual(PUBLIC);
});

test('a private address that is listed too is allowed, on the listed port', () => {
  const rules = ['10.1.2.3', '[FD12:0::1]:8443'].map(parseHost);
  const tries = [
    ['10.1.2.3', 1],
    ['10.1.2.4', 1],
    ['fd12::1', 8443],
    ['fd12::1', 443],
  ];
  expect(tries.map(([address, port]) => mayLeadTo(rules, address, port))).toEqual([true, false, true, false]);
});

test.for([
  ['Example.TEST.', 'example.test', true],
  ['example.test', 'a.example.test', false],
  ['*.example.test', 'a.b.example.test', true],
  ['*.example.test', 'example.test', false],
  ['*.example.test', 'badexample.test', false],
  ['example.test:80', 'example.test', false],
  ['*', '192.0.2.1', true],
  ['*', '10.1.2.3', false],
  ['*:80', 'example.test', false],
  ['bücher.test', 'xn--bcher-kva.test', true],
])('%s covers %s on port 443: %s', ([host, name, listed]) => {
  expect(isListed([parseHost(host)], { name, port: 443 })).toBe(listed);
});

test.for([
  '',
  '**',
  '*.',
  'a.*.test',
  'https://a.test',
  'a.test/x',
  'a.test:0',
  'a.test:70000',
  'a b',
  'a..b',
  'me@a.test',
  '::1',
  '*.10.0.0.1',
  'localhost:80',
])('the host %j is refused', (host) => expect(findHostProblem(host)).toContain(JSON.stringify(host)));

test.for([
  ['https://a.test', { HTTPS_PROXY: 'p.test:1' }, 'http://p.test:1'],
  ['http://a.test', { HTTPS_PROXY: 'p.test:1' }, undefined],
  ['http://a.test', { all_proxy: 'socks5://p.test' }, 'socks5://p.test'],
  ['https://b.a.test', { https_proxy: 'p.test', NO_PROXY: 'x.test, A.test' }, undefined],
  ['https://ba.test', { https_proxy: 'p.test', NO_PROXY: '.a.test,' }, 'http://p.test'],
  ['https://a.test', { https_proxy: 'p.test', no_proxy: 'a.test:443' }, undefined],
  ['https://a.test', { https_proxy: 'p.test', no_proxy: '*' }, undefined],
])('%s with %j goes through %s', ([url, env, proxy]) => {
  expect(proxyFor(new URL(url), env)).toBe(proxy);
});
