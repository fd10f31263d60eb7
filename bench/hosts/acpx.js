import { createAcpRuntime, createAgentRegistry } from 'acpx/runtime';

export async function open({ command, args }, received) {
  // Its usual store is a folder of files, which would cost it more.
  const records = new Map();
  const runtime = createAcpRuntime({
    cwd: process.cwd(),
    sessionStore: {
      load: async (id) => records.get(id),
      save: async (record) => void records.set(record.acpxRecordId, record),
    },
    agentRegistry: createAgentRegistry({ overrides: { flood: [command, ...args] } }),
    permissionMode: 'deny-all',
    async onPermissionRequest() {
      received.approvals++;
      return { outcome: 'allow_once' };
    },
  });
  const handle = await runtime.ensureSession({ sessionKey: 'bench', agent: 'flood', mode: 'persistent' });
  return {
    async runTurn() {
      const turn = runtime.startTurn({ handle, text: 'Go.', mode: 'prompt', requestId: 'turn' });
      for await (const event of turn.events) {
        received.events++;
        if (event.type === 'text_delta') received.characters += event.text.length;
        else if (event.type === 'tool_call' && event.status === 'completed') {
          received.tools++;
          received.characters += event.content[0].content.text.length;
        }
      }
      const { stopReason, error } = await turn.result;
      return stopReason ?? error;
    },
    close: () => runtime.shutdown(),
  };
}
