import { type OpenSessionOptions, openSession, type PromptOptions, type Session } from 'acp-host';
import { findKnownAgent } from 'acp-host/agents';
import { test } from 'vitest';
import { type AgentName, type Lab, recipes, type Step } from '../lab/index.js';

export const DONE: Step = { say: 'Done.' };
export const NEVER_ASKS = 'never asks';
export const canAsk = (agent: AgentName) => findKnownAgent(agent)?.asking.kind === 'asks';
export const quirksOf = (agent: AgentName) => recipes[agent].quirks ?? {};

/** On a busy machine an agent can take many times as long as usual to start or to stop. */
export const PATIENT = { initializationTimeoutMs: 120_000, cancellationTimeoutMs: 60_000 };

/** A test that fills one cell of the table in docs/agents.md: "yes", or the words that it returns. */
export function scenario(agent: AgentName, row: string, check: () => Promise<string | undefined>) {
  test(row, async ({ task }) => {
    task.meta.cell = { agent, row, text: (await check()) ?? 'yes' };
  });
}

export function open(lab: Lab, options: Partial<OpenSessionOptions> = {}) {
  const permissions = canAsk(lab.agent) ? 'deny' : 'all';
  return openSession({ agent: lab.agent, cwd: lab.cwd, env: lab.env, limits: PATIENT, permissions, ...options });
}

export type Prompt = PromptOptions & { text?: string };

/** Starts one turn in which the model replies with `steps`. `stream` gives what has arrived so far. */
export function begin(lab: Lab, session: Session, steps: Step[], { text = 'Go on.', ...options }: Prompt = {}) {
  lab.script(...steps);
  const turn = session.prompt(text, options);
  const events = [];
  const payloads = (type: string) => events.filter((event) => event.type === type).map(({ payload }) => payload);
  const stream = (kind: string) =>
    payloads('content.delta')
      .filter(({ streamKind }) => streamKind === kind)
      .map(({ delta }) => delta)
      .join('');

  async function drain() {
    for await (const event of turn) events.push(event);
    return { ...(await turn.result), events, payloads, stream };
  }
  return { turn, stream, ended: drain() };
}

export const play = (...args: Parameters<typeof begin>) => begin(...args).ended;

/**
 * The requests that stood until their answer. OpenCode and Kilo can ask before they have given a call's arguments. If
 * those arrive before the answer, the request is withdrawn and made again.
 */
export function standingRequests({ payloads }: Awaited<ReturnType<typeof play>>) {
  const withdrawn = payloads('request.unavailable').filter(({ reason }) => reason === 'withdrawn');
  return payloads('request.opened').filter(
    ({ request }) => !withdrawn.some(({ requestId }) => requestId === request.requestId),
  );
}

export const bypasses = ({ warnings }: Pick<Awaited<ReturnType<typeof play>>, 'warnings'>) =>
  warnings.filter(({ code }) => code === 'policy_bypassed').map(({ message }) => message);

/** The body of the last request to the model, which holds the whole conversation. */
export const lastRequest = (lab: Lab) => lab.requests.at(-1)?.body;

export function offeredTools(lab: Lab): string[] {
  return JSON.parse(lastRequest(lab))
    .tools.flatMap((tool) => tool.functionDeclarations ?? tool)
    .map((tool) => tool.name ?? tool.function?.name ?? tool.type);
}
