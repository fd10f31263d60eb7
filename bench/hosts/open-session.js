import { openSession } from '../../dist/session/index.js';
import { countEvent } from './count.js';

export async function open(agent, received, options = {}) {
  const session = await openSession({ agent, permissions: 'all', ...options });
  return {
    async runTurn() {
      const turn = session.prompt('Go.');
      for await (const event of turn) {
        countEvent(event, received);
        // The agent fails unless each of them is granted.
        if (event.type === 'request.opened') received.approvals++;
      }
      return (await turn.result).reason;
    },
    close: () => session.close(),
  };
}
