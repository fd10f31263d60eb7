import { isAbsolute } from 'node:path';
import * as z from 'zod';
import type { AgentProviderDriver } from '../runtime/contracts.js';
import { fromSwitch, launchSandboxSchema, type SandboxedAgent, type SandboxOptions } from '../sandbox/options.js';
import type { Warn } from '../support/codes.js';
import { invalidOptions } from '../support/errors.js';
import { integerLimit, parseOptions } from '../support/options.js';
import { quote } from '../support/text.js';
import { neverThrowing } from '../transport/diagnostics.js';
import { driverFor } from './driver.js';
import type { HostedLaunch } from './launcher.js';
import { type AcpProviderDriverOptions, type ProviderSettings, resolveSettings } from './options.js';

/** How to start the agent. No shell is involved. */
export interface AcpLaunch {
  /** An absolute path. */
  readonly executable: string;
  readonly args?: readonly string[];
  /** An absolute path. */
  readonly cwd: string;
  /** The agent's whole environment: nothing is inherited. */
  readonly env?: Readonly<Record<string, string>>;
  /** How long to wait after SIGTERM, and again after SIGKILL. Default 2,000. */
  readonly shutdownTimeoutMs?: number;
  /** `'leave'` spares processes that left the agent's process group. Default `'end'`. */
  readonly descendants?: 'end' | 'leave';
  /** Adds a random variable to `env`, and also ends whatever carries it, such as `some-server &`. Default false. */
  readonly mark?: boolean;
  /** Confines the agent, with `cwd` as its workspace. `agent`, such as a known agent, says what else it needs. */
  readonly sandbox?: boolean | (SandboxOptions & { readonly agent?: SandboxedAgent });
}

/** The ACP driver's options, with `launch` in place of `createConnection`. */
export interface NodeAcpProviderDriverOptions extends Omit<AcpProviderDriverOptions, 'createConnection'> {
  readonly launch: AcpLaunch;
}

const text = z.string().refine((value) => !value.includes('\0'), 'A NUL character cannot be passed to a program');
const absolutePath = text.refine(isAbsolute, 'Expected an absolute path');

const launchOptionsSchema = z.lazy(() =>
  z.object({
    createConnection: z.undefined('The launcher makes the connections').optional(),
    launch: z
      .strictObject({
        executable: absolutePath,
        args: z.array(text).default([]),
        cwd: absolutePath,
        env: z.record(z.string().regex(/^[^=\0]+$/), text).default({}),
        shutdownTimeoutMs: integerLimit(10, 30_000, 2000),
        descendants: z.enum(['end', 'leave']).default('end'),
        mark: z.boolean().default(false),
        sandbox: z.preprocess(fromSwitch, launchSandboxSchema.optional()),
      })
      .refine(
        ({ mark, descendants }) => !mark || descendants === 'end',
        "mark ends what descendants: 'leave' spares. Choose one",
      ),
  }),
);

/** The Node driver. `openSession` also gives it files to write for each launch. */
export function launchingDriver(options: NodeAcpProviderDriverOptions, generated?: HostedLaunch): AgentProviderDriver {
  const { launch } = parseOptions(launchOptionsSchema, options, 'ACP driver options');
  const { launch: _unchecked, ...shared } = options;
  const { sandbox } = launch;
  const settings: ProviderSettings = resolveSettings({
    ...shared,
    async createConnection({ signal }) {
      const { launchAgent, launchInSandbox } = await import('./launcher.js');
      const report = neverThrowing(options.onDiagnostic);
      if (!sandbox) return launchAgent({ ...launch, onEndedByMark: report }, generated);
      const onLateWarning: Warn = (code, text) => report?.({ kind: 'sandbox', code, text });
      return launchInSandbox({ ...launch, sandbox, signal, onLateWarning }, settings.mcpServers, generated);
    },
  });
  if (sandbox) assertConfinable(launch, settings);
  // A sign-in shares its connection with the sessions that follow, so it would have their mark.
  if (launch.mark && settings.authentication.browser) {
    throw invalidOptions(
      'launch.mark would end the browser that a sign-in starts. Sign in through a driver without it.',
    );
  }
  // Arguments can hold secrets, so messages name the program alone.
  return driverFor({ ...settings, agentName: `The agent ${quote(launch.executable)}`, releaseTimeout: undefined });
}

function assertConfinable({ descendants }: AcpLaunch, { host, authentication }: ProviderSettings): void {
  if (descendants === 'leave')
    throw invalidOptions(
      "A sandbox ends all its processes, so it cannot leave any running. Drop descendants: 'leave'.",
    );
  if (host.createTerminal) {
    throw invalidOptions(
      "host.createTerminal, such as localTerminals, would run the agent's commands outside the sandbox. " +
        'Leave it out: the agent then runs them itself, inside.',
    );
  }
  if (Object.keys(authentication).length > 0)
    throw invalidOptions('A sign-in cannot run in the sandbox. Sign in through a driver without it.');
}
