// What the agent sends, and what a host must have counted at the end of the turn.

export const CHUNK_LENGTH = 19;
export const TOOL_OUTPUT_LENGTH = 1024;

/**
 * `mustReach` and `aimFor` are multiples of the floor's CPU. The large message has none, since its floor varies too much.
 * `scale` gives the larger run of the same load.
 */
export const LOADS = {
  chunks: {
    title: '200,000 text chunks',
    size: 200_000,
    scale: 10,
    mustReach: 2,
    aimFor: 1.2,
    expected: (size) => ({ characters: size * CHUNK_LENGTH, tools: 0, approvals: 0 }),
  },
  tools: {
    title: '5,000 tool calls',
    size: 5000,
    scale: 10,
    mustReach: 4,
    aimFor: 2,
    expected: (size) => ({ characters: size * TOOL_OUTPUT_LENGTH, tools: size, approvals: 0 }),
  },
  approvals: {
    title: '5,000 approvals',
    size: 5000,
    scale: 10,
    mustReach: 2.4,
    aimFor: 1.5,
    expected: (size) => ({ characters: 0, tools: 0, approvals: size }),
  },
  message: {
    title: 'One 16 MiB message',
    size: 16 * 2 ** 20,
    scale: 4,
    needsMemory: true,
    expected: (size) => ({ characters: size, tools: 0, approvals: 0 }),
  },
};
