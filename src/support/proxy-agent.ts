import type { Agent } from 'node:http';

/** An agent for `node:http` and `node:https` that tunnels through `proxy`. */
export async function tunnelingAgent(proxy: string): Promise<Agent> {
  const { HttpsProxyAgent, SocksProxyAgent } = await import('./commonjs/proxies.js');
  return proxy.startsWith('socks') ? new SocksProxyAgent(proxy) : new HttpsProxyAgent(proxy);
}
