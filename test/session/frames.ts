import { open } from './helpers.js';

const OPTIONS = [
  { optionId: 'allow', name: 'Allow', kind: 'allow_once' },
  { optionId: 'reject', name: 'Reject', kind: 'reject_once' },
];

export const announce = (fields: object) => ({
  update: { sessionUpdate: 'tool_call', toolCallId: 't', title: 'Tool', ...fields },
});
export const revise = (fields: object) => ({
  update: { sessionUpdate: 'tool_call_update', toolCallId: 't', ...fields },
});
export const ask = (fields: object = {}) => ({
  request: 'session/request_permission',
  params: { toolCall: { toolCallId: 't', ...fields }, options: OPTIONS },
});
export const diff = (path: string, newText: unknown = 'new', oldText: unknown = 'old') => ({
  type: 'diff',
  path,
  oldText,
  newText,
});
export const text = (words: string) => ({ type: 'content', content: { type: 'text', text: words } });

/** Opens one session, and returns a function that plays frames as a turn and gives the answers to its approvals. */
export async function openPlayer(options: object, script: object = {}) {
  let frames = [];
  const play = async (turn) => {
    for (const frame of frames)
      await (frame.update ? turn.update(frame.update) : turn.request(frame.request, frame.params));
  };
  const { session, answers } = await open({ ...script, turns: [play] }, options);
  return async (...next: object[]) => {
    const before = answers().length;
    frames = next;
    const result = await session.prompt('Go').result;
    return { ...result, answers: answers().slice(before) };
  };
}
