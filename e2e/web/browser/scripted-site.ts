import { defineAgent } from 'acp-host/agents';
import { createChatHandler } from 'acp-host/ai-sdk';
import { onTestFinished } from 'vitest';
import { serveSite } from '../../../examples/web/site.js';
import { agentFrom } from '../../../test/session/helpers.js';
import { temporaryFolder } from '../../../test/testing/temporary-folder.js';

/** Serves the example's page with an agent that plays `turns`, and with any options for the handler. */
export async function scriptedSite(turns: unknown[], { session = {}, ...options } = {}) {
  const [cwd, store] = [temporaryFolder(), temporaryFolder()];
  const errors: Error[] = [];
  const program = agentFrom(
    (turns) => ({
      initialize: {
        agentCapabilities: { sessionCapabilities: { resume: {} } },
        _meta: { steering: { supported: true } },
      },
      handlers: { '_session/steering': () => ({ outcome: 'injected' }) },
      turns,
    }),
    turns,
  );
  const agent = defineAgent({ name: 'scripted', ...program, asking: { kind: 'asks' } });

  /** Each call is another server, with the same agent, folder and store. */
  async function start() {
    const chats = createChatHandler({
      authorize: () => 'owner',
      session: () => ({ agent, cwd, permissions: 'read-only', ...session }),
      onError: (error) => errors.push(error),
      store,
      ...options,
    });
    const { server, url } = await serveSite({ chats, store, cwd, agent: 'scripted', port: 0 });
    async function close() {
      server.close();
      server.closeAllConnections();
      await chats.close();
    }
    onTestFinished(close);
    return { url, cwd, store, errors, close, startAnother: start };
  }
  return start();
}

export const command = (name: string) => ({
  ask: { title: name, input: { command: name }, terminal: { output: 'ok' } },
});
