/** Each of these turns the sandbox on. */
export const SANDBOX_KEYS = ['sandbox', 'allowRead', 'allowWrite', 'hide', 'allowHost', 'sandboxHome'];

/** What the user's file may set: each flag of `run` that is not about one prompt, by its name in camel case. */
export const DEFAULT_KEYS = [
  ...['agent', 'command', 'like', 'ssh', 'url', 'headerFile', 'allowInsecureHeaders', 'cwd', 'env', 'cleanEnv'],
  ...['model', 'config', 'signInMethod', 'instructions', 'instructionsFile', 'addDir', 'mcpConfig', 'delegate'],
  ...['permissions', 'ask', 'allowCommand', ...SANDBOX_KEYS, 'isolate', 'isolateExclude', 'verify', 'verifyRetries'],
  ...['budgetToolCalls', 'budgetTokens', 'budgetUsd', 'timeout', 'format', 'leaveRunning', 'verbose'],
];

export type Values = Readonly<Record<string, unknown>>;

/** Defaults from one place. */
export interface Layer {
  readonly source: string;
  readonly values: Values;
}

export function pick(values: Values, isKept: (key: string) => boolean): Values {
  return Object.fromEntries(Object.entries(values).filter(([key, value]) => value !== undefined && isKept(key)));
}

/** The user's file. `agents` holds what it says of single agents. */
export interface UserDefaults extends Layer {
  readonly agents: ReadonlyMap<string, Values>;
}

/** Reads each file once. The parsers are loaded only if there is a file. */
export interface DefaultFiles {
  user(): Promise<UserDefaults | undefined>;
  project(cwd: string): Promise<Layer | undefined>;
}
