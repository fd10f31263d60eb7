import { once } from 'node:events';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { pipeline } from 'node:stream';
import type {
  AcpSessionMcpBinding,
  AcpSessionMcpBindingContext,
  AcpSessionMcpLease,
} from '../../provider/session/mcp-servers.js';
import { ignore } from '../../support/cleanup.js';

/**
 * A loopback port that leads to the host's tools. A wrapper must know the port before it starts the agent, and the
 * server of the tools starts only afterwards.
 */
export class PortRelay {
  #target: URL | undefined;
  /** The port by which the agent knows it, if that is another one. */
  agentPort: number | undefined;

  readonly #server = createServer((incoming, response) => {
    const { method, url: path, headers } = incoming;
    // The server behind refuses a foreign Host header, and must still be able to.
    if (!this.#target || headers.host !== this.#agentHost) return void response.writeHead(403).end();
    const { hostname, port, host } = this.#target;
    const outgoing = request(
      { hostname, port, method, path, headers: { ...headers, host }, agent: false },
      (answer) => {
        response.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders();
        pipeline(answer, response, ignore);
      },
    );
    outgoing.on('error', () => response.destroy());
    response.on('close', () => outgoing.destroy());
    incoming.pipe(outgoing);
  });

  async open(): Promise<number> {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    this.agentPort = (this.#server.address() as AddressInfo).port;
    return this.agentPort;
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }

  /** Starts the binding's server, and returns it with the address by which the agent can reach it. */
  async serve(binding: AcpSessionMcpBinding, context: AcpSessionMcpBindingContext): Promise<AcpSessionMcpLease> {
    const lease = await binding.create(context);
    const mcpServers = lease.mcpServers.map((server) => {
      if (!('url' in server)) return server;
      this.#target = new URL(server.url);
      return { ...server, url: `http://${this.#agentHost}${this.#target.pathname}` };
    });
    return { mcpServers, release: () => lease.release() };
  }

  get #agentHost(): string {
    return `127.0.0.1:${this.agentPort}`;
  }
}
