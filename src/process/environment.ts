/** An `env` for `spawn` that gives the child these variables and no others. */
export function exactEnvironment(variables: Readonly<NodeJS.ProcessEnv>): NodeJS.ProcessEnv {
  // Node copies the host's NODE_V8_COVERAGE unless the key is present, and leaves out undefined values.
  return { NODE_V8_COVERAGE: undefined, ...variables };
}
