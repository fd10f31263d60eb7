// Kills a real agent at a chosen moment. Only the process that the test has just launched is ever signalled.
import { fileURLToPath } from 'node:url';
import { createNodeAcpProviderDriver } from 'acp-host/provider/node';
import { expect } from 'vitest';
import { living } from '../process/processes';
import { instanceId, openingInput, providerKey, readTurn, startTurn } from '../provider/host';
import { byHand } from '../provider/wire-agent';

const AGENT = fileURLToPath(new URL('./killable-agent.mjs', import.meta.url));
const OPENING_MOMENTS = ['initialize', 'session/new'];
export const MOMENTS = [...OPENING_MOMENTS, 'idle', 'streaming', 'asking', 'canceling', 'closing'];

export async function checkKill(moment, signal, eventsFirst = 1) {
  const { driver, announced } = launch(OPENING_MOMENTS.includes(moment) ? [moment] : []);
  let instance: { adapter; dispose() } | undefined;
  const opening = (async () => {
    instance = await driver.materialize({ providerKey, instanceId, driverConfiguration: {} });
    return instance.adapter.createSession(openingInput(instance));
  })();
  const pids = await announced;
  const kill = () => process.kill(pids[0], signal);
  const loss = { code: 'acp_provider_peer_closed' };
  try {
    expect(living(...pids)).toHaveLength(2);
    if (OPENING_MOMENTS.includes(moment)) {
      kill();
      await expect(opening).rejects.toMatchObject(loss);
    } else if (moment === 'idle') {
      const session = await opening;
      kill();
      await expect(session.activity.watchActivity()[Symbol.asyncIterator]().next()).rejects.toMatchObject(loss);
    } else {
      const { error, completion } = await killInTurn(await opening, moment, kill, eventsFirst);
      expect(completion).toBeUndefined();
      expect(error).toMatchObject({ ...loss, outcome: 'unknown' });
    }
  } finally {
    await instance?.dispose();
  }
  expect(living(...pids)).toEqual([]);
}

function launch(args) {
  let onDiagnostic: (diagnostic) => void;
  const announced = new Promise<number[]>((resolve) => {
    onDiagnostic = ({ kind, text }) => kind === 'stderr' && resolve(JSON.parse(text));
  });
  const driver = createNodeAcpProviderDriver({
    providerKey,
    launch: { executable: process.execPath, args: [AGENT, ...args], cwd: process.cwd() },
    onDiagnostic,
  });
  return { driver, announced };
}

async function killInTurn(session, moment, kill, eventsFirst) {
  const controller = new AbortController();
  const parts = [{ type: 'text', text: moment === 'asking' ? 'ask' : 'flood' }];
  const turn = byHand(startTurn(session, { parts, signal: controller.signal }));
  if (moment === 'asking') await turn.until('request.opened');
  else for (let read = 0; read < eventsFirst; read++) await turn.next();

  if (moment === 'canceling') controller.abort();
  const closing = moment === 'closing' ? session.close() : undefined;
  kill();
  const [result] = await Promise.all([readTurn(turn.rest), closing]);
  return result;
}
