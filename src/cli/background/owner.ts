import { once } from 'node:events';
import { LiveSession, type Opening } from '../../live/index.js';
import { guard } from '../../process/supervisor.js';
import type { AgentApprovalRequest, PermissionContext, PermissionPolicy, Session } from '../../session/index.js';
import { ignore } from '../../support/cleanup.js';
import { deferred } from '../../support/deferred.js';
import { AgentProcessError, CodedError, messageOf } from '../../support/errors.js';
import { AgentLog } from '../agent-log.js';
import { wantsCopy } from '../copies/isolate-flags.js';
import { interrupt } from '../interrupts.js';
import { findFile } from '../named-sessions.js';
import { presetOf, type SessionFlags } from '../session-flags.js';
import { screen } from '../view/screen.js';
import { paintAlways, warning } from '../view/style.js';
import type { Format } from '../view/turn-view.js';
import { type SessionExtras, withSession } from '../with-session.js';
import { type Aside, type ToStarter, toSentError } from './messages.js';
import { OwnerServer } from './owner-server.js';
import { PromptDesk } from './prompt-desk.js';
import { settingsOf } from './settings.js';

/** How far a client may fall behind, and how much of a running turn one that attaches is shown. */
const LOG_BOUNDS = { maxEntries: 100_000, maxBytes: 32 * 2 ** 20 };
const DEFAULT_IDLE_MS = 30 * 60_000;

/** The starter sends this over the process's own channel, so that no flag shows in `ps` or reaches the disk. */
export interface OwnerOrder {
  readonly flags: SessionFlags;
  readonly format: Format;
  readonly starterPid: number;
}

/** The whole life of the process that keeps one session in the background. It has one agent, and ends with it. */
export async function runOwner(): Promise<void> {
  const onStarterGone = (): void => interrupt('SIGHUP');
  process.once('disconnect', onStarterGone);
  const [order] = await once(process, 'message');
  await new OwnerProcess(order, () => process.off('disconnect', onStarterGone)).run();
  // A client that has stopped reading must not keep this process alive.
  process.exit();
}

class OwnerProcess {
  readonly #order: OwnerOrder;
  readonly #onReady: () => void;
  readonly #log: AgentLog;
  readonly #contexts = new WeakMap<AgentApprovalRequest, PermissionContext>();
  #server: OwnerServer | undefined;

  constructor(order: OwnerOrder, onReady: () => void) {
    this.#order = order;
    this.#onReady = onReady;
    this.#log = new AgentLog({ ...order.flags, verbose: false }, (diagnostic) =>
      this.#say({ type: 'diagnostic', diagnostic }),
    );
    paintAlways();
    screen.onNote = (text) => this.#say({ type: 'note', text });
  }

  async run(): Promise<void> {
    const { flags, format } = this.#order;
    const opening = deferred<Opening>();
    const opened = deferred<Session>();
    let beforePrompt: (() => Promise<void>) | undefined;
    const live = new LiveSession({
      open: async (given) => {
        // Prompts that wait behind a lost turn were written for another state of the work.
        if (beforePrompt) throw new CodedError('agent_lost', 'The prompt was not sent, because the agent has gone.');
        opening.resolve(given);
        return opened.promise;
      },
      beforePrompt: () => beforePrompt?.(),
      log: LOG_BOUNDS,
      onError: (error) => this.#passOnStderr(error),
    });
    const isOpen = live.open();
    isOpen.catch(ignore);
    const use: Parameters<typeof withSession>[3] = async (_session, before, { recorder, model }) => {
      if (!recorder) throw new TypeError('An owner needs a named session.');
      const desk = new PromptDesk(live, recorder);
      beforePrompt = before;
      opened.resolve(desk.session);
      await isOpen;
      await this.#serve(live, desk, { ...flags, model, permissions: flags.permissions ?? 'ask' });
    };
    try {
      await withSession(flags, this.#log, format, use, this.#extras(await opening.promise));
    } catch (error) {
      this.#passOnStderr(error);
      if (this.#server) screen.note(warning(messageOf(error)));
      else await tellStarter({ type: 'failed', error: toSentError(error) });
    }
  }

  async #serve(live: LiveSession, desk: PromptDesk, flags: SessionFlags): Promise<void> {
    const { binding, agent, warnings, workspace } = desk.session;
    const facts = { binding, agent, workspace: { id: workspace.id, path: workspace.path } };
    const idleTimeout = flags.idleTimeout ?? DEFAULT_IDLE_MS;
    const server = new OwnerServer({
      file: await findFile(flags.session ?? '', flags),
      live,
      desk,
      idleMs: idleTimeout,
      contexts: this.#contexts,
      greeting: {
        ...facts,
        warnings,
        typed: flags.typed ?? [],
        permissions: asksPeople(flags) ? 'ask' : (flags.permissions ?? 'ask'),
        allowCommands: flags.allowCommand,
        settings: settingsOf({ ...flags, idleTimeout, ask: asksPeople(flags) }, facts),
      },
    });
    await server.listen();
    this.#server = server;
    this.#onReady();
    await tellStarter({ type: 'ready' });
    await server.closed;
  }

  #extras({ permissions }: Opening): SessionExtras {
    const { flags, starterPid } = this.#order;
    const preset = presetOf(flags);
    const decide = permissions(preset ?? 'deny');
    const ask: PermissionPolicy = (request, context) => {
      this.#contexts.set(request, context);
      return decide === 'all' ? 'allow' : decide(request, context);
    };
    return {
      handover: { heirOf: starterPid, onClaim: (path) => guard({ folder: path }) },
      permissions: preset && !asksPeople(flags) ? preset : ask,
      transcript: { maxEntries: 50 },
      trackChanges: wantsCopy(flags) ? true : { optional: true },
      onDelegateEvent: (progress) => this.#say({ type: 'delegate.event', progress }),
      onDelegateStatus: (task) => this.#say({ type: 'delegate.status', task }),
    };
  }

  #passOnStderr(error: unknown): void {
    if (error instanceof AgentProcessError && error.stderr)
      this.#say({ type: 'agent.stderr', text: this.#log.masked(error.stderr) });
  }

  #say(aside: Aside): void {
    if (this.#server) this.#server.broadcast(aside);
    else void tellStarter(aside);
  }
}

/** With no preset, an approval waits for a person, whether or not the starter had a terminal. */
function asksPeople({ permissions = 'ask', ask }: SessionFlags): boolean {
  return permissions === 'ask' || (ask === true && permissions !== 'all');
}

function tellStarter(message: ToStarter): Promise<void> {
  return new Promise((resolve) => process.send?.(message, () => resolve()));
}
