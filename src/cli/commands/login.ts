import type { Command } from 'commander';
import type { AcpAuthenticationMethod } from '../../provider/index.js';
import { type AgentOptions, inspectAgent, signIn } from '../../session/index.js';
import { quote } from '../../support/text.js';
import { addAgentFlags, agentOptionsOf } from '../agent-choice.js';
import type { AgentFlags } from '../agent-flags.js';
import { AgentLog } from '../agent-log.js';
import { CommandError, EXIT, usageError } from '../failures.js';
import { stopReason, stopSignal } from '../interrupts.js';
import { asLabel, canAsk, withDialog } from '../view/dialog.js';
import { askForm } from '../view/form-dialog.js';
import { screen } from '../view/screen.js';
import { paint, safeLine } from '../view/style.js';
import { askToOpenUrl } from '../view/url-dialog.js';

interface LoginFlags extends AgentFlags {
  readonly method?: string;
}

export function addLoginCommand(program: Command): void {
  addAgentFlags(program.command('login').description("sign in, by one of the agent's own methods"))
    .option('--method <id>', 'the method to use (default: choose from a list)')
    .action(login);
}

export async function login(flags: LoginFlags): Promise<void> {
  // Some agents print the sign-in link or code only to stderr.
  const log = new AgentLog({ ...flags, verbose: true });
  try {
    const agent: AgentOptions = await agentOptionsOf(flags);
    screen.status('Starting the agent');
    const { signInMethods } = await inspectAgent({ ...agent, signal: stopSignal }).finally(() =>
      screen.status(undefined),
    );
    const method = await chooseMethod(signInMethods, flags.method);
    screen.note(`Signing in with ${safeLine(method.name)}.`);
    const host = canAsk() ? { form: askForm, url: askToOpenUrl } : undefined;
    await signIn({ ...agent, method, host, signal: stopSignal, onDiagnostic: log.onDiagnostic });
    screen.note(`${paint('green', '✓')} Signed in.`);
  } catch (error) {
    const { exitCode } = log.explain(error);
    process.exitCode = stopReason()?.exitCode ?? exitCode;
  }
}

async function chooseMethod(
  methods: readonly AcpAuthenticationMethod[],
  id: string | undefined,
): Promise<AcpAuthenticationMethod> {
  if (methods.length === 0) {
    throw new CommandError(
      'sign_in_unsupported',
      'This agent offers no way to sign in over ACP. Use its own program, or set its API key.',
      EXIT.failed,
    );
  }
  const offered = `It offers: ${methods.map((method) => `${quote(method.id)} (${method.name})`).join(', ')}.`;
  if (id === undefined && !canAsk()) throw usageError(`Choose one of the agent's methods with --method. ${offered}`);

  const options = methods.map(({ id: value, name, description }) => ({
    value,
    label: asLabel(name),
    hint: description && asLabel(description),
  }));
  const chosen =
    id ??
    (await withDialog(undefined, ({ clack, io }) =>
      clack.select({ ...io, message: 'How do you want to sign in?', options }),
    ));
  if (typeof chosen !== 'string') throw new CommandError('interrupted', 'No method was chosen.', EXIT.interrupted);
  const method = methods.find((candidate) => candidate.id === chosen);
  if (!method) throw usageError(`The agent has no method ${quote(chosen)}. ${offered}`);
  if (method.type === 'terminal' && !canAsk()) throw usageError(`The method ${quote(chosen)} needs a terminal.`);
  return method;
}
