import { validateHeaderName, validateHeaderValue } from 'node:http';
import * as z from 'zod';
import { createAcpProviderDriver } from '../../provider/driver.js';
import { DEFAULT_ACP_PROVIDER_LIMITS } from '../../provider/limits.js';
import { sha256 } from '../../support/digest.js';
import { invalidOptions } from '../../support/errors.js';
import type { AgentAddress } from '../options.js';
import type { Placement } from '../placements/placement.js';

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** The agent is already running behind a WebSocket. Nothing but ACP's own messages can reach it. */
export function websocketPlacement(address: AgentAddress, cwd: string): Placement {
  const url = URL.canParse(address.url) ? new URL(address.url) : undefined;
  // No message here repeats the URL or a header, since either can hold a secret.
  if ((url?.protocol !== 'ws:' && url?.protocol !== 'wss:') || url.hash)
    throw invalidOptions("An agent's URL begins with wss:// or ws://, and has no #.");
  const headers = checkedHeaders(address.headers);
  const isLocal = LOOPBACK.test(url.hostname);
  const hasSecrets = Object.keys(headers).length > 0 || url.username !== '' || url.password !== '';
  if (hasSecrets && url.protocol === 'ws:' && !isLocal && !address.allowInsecureHeaders)
    throw invalidOptions('Over ws://, the network could read the headers. Use wss://, or set allowInsecureHeaders.');

  return {
    where: 'behind a WebSocket',
    carries: [],
    location: locationOf(url),
    cwd,
    executable: '',
    planLaunch: () => ({ args: [], env: {}, fileFolder: '', files: new Map() }),
    createDriver: (_launch, options) =>
      createAcpProviderDriver({
        ...options,
        async createConnection({ signal }) {
          const { connectWebSocket } = await import('./websocket-link.js');
          const maxMessageBytes = options.limits?.maxMessageBytes ?? DEFAULT_ACP_PROVIDER_LIMITS.maxMessageBytes;
          return connectWebSocket({ url, headers, isLocal, maxMessageBytes, signal });
        },
      }),
  };
}

function checkedHeaders(headers: AgentAddress['headers'] = {}): Record<string, string> {
  if (!z.record(z.string(), z.string()).safeParse(headers).success)
    throw invalidOptions('headers must be a plain object whose values are all text. Is one of them an unset variable?');
  for (const [index, [name, value]] of Object.entries(headers).entries()) {
    try {
      validateHeaderName(name);
      validateHeaderValue(name, value);
    } catch {
      throw invalidOptions(
        `Header number ${index + 1} has a character that a header cannot have, such as a line break.`,
      );
    }
  }
  return { ...headers };
}

/** A token can be in the user's name, the query or the path. So only a usual path is kept, and any other as a digest. */
function locationOf({ origin, pathname }: URL): string {
  if (pathname === '/' || pathname === '/acp') return origin + pathname;
  return `${origin}/#${sha256(pathname).slice(0, 16)}`;
}
