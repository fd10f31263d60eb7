import type { Agent } from 'node:http';

/** An agent for `node:http` and `node:https` that tunnels through `proxy`. `signal` ends a wait for an HTTP proxy. */
export async function tunnelingAgent(proxy: string, signal?: AbortSignal): Promise<Agent> {
  const [{ HttpsProxyAgent }, { SocksProxyAgent }] = await Promise.all([
    import('https-proxy-agent'),
    import('socks-proxy-agent'),
  ]);
  return proxy.startsWith('socks') ? new SocksProxyAgent(proxy) : new HttpsProxyAgent(proxy, { signal });
}
