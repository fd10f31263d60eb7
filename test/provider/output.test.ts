import { parseAgentEvent } from 'acp-host/protocol';
import { describe, expect, test } from 'vitest';
import { openScripted, runTurn } from './host';

const tool = (fields) => ({ update: { sessionUpdate: 'tool_call_update', toolCallId: 't', ...fields } });
const diff = (path, oldText = null, newText = 'new\n') => ({ type: 'diff', path, oldText, newText });

/** `items` has the last snapshot of each item, with the text of its deltas. */
async function play(script, options = {}) {
  const turn = await runTurn((await openScripted(script, options)).session);
  const items = new Map();
  for (const { type, payload } of turn.events.map(parseAgentEvent)) {
    if (type.startsWith('item.'))
      items.set(payload.itemId, { text: '', ...items.get(payload.itemId), ...payload, type });
    if (type === 'content.delta') items.get(payload.itemId).text += payload.delta;
  }
  expect(turn.error).toBeUndefined();
  return { ...turn, items: [...items.values()] };
}

describe('messages', () => {
  test('a new one begins at a change of voice or of message ID, and after a tool', async () => {
    const { items, stream } = await play((turn) => {
      turn.think('Hm.');
      turn.say('One');
      turn.say(' piece');
      turn.update(tool({ status: 'completed' }).update);
      turn.say('Two', { messageId: 'a' });
      turn.say('Three', { messageId: 'b' });
    });
    expect(items.map(({ itemKind, text, status }) => [itemKind, text, status])).toEqual([
      ['reasoning', 'Hm.', 'completed'],
      ['assistant_message', 'One piece', 'completed'],
      ['dynamic_tool_call', '', 'completed'],
      ['assistant_message', 'Two', 'completed'],
      ['assistant_message', 'Three', 'completed'],
    ]);
    expect(stream('reasoning_text')).toBe('Hm.');
  });

  test.each([
    [
      { type: 'image', mimeType: 'image/png', data: 'AA==' },
      { type: 'image', mediaType: 'image/png', data: 'AA==' },
    ],
    [
      { type: 'audio', mimeType: 'audio/wav', data: 'AA==' },
      { type: 'audio', mediaType: 'audio/wav', data: 'AA==' },
    ],
    [
      { type: 'resource_link', uri: 'file:///a', name: 'a' },
      { type: 'resource', uri: 'file:///a', name: 'a' },
    ],
    [
      { type: 'resource', resource: { uri: 'a:b', blob: 'AA==' } },
      { type: 'resource', uri: 'a:b', data: 'AA==' },
    ],
    [
      { type: 'resource', resource: { uri: 'a:b', text: 'Hi' } },
      { type: 'resource', uri: 'a:b', text: 'Hi' },
    ],
  ])('the media %j is typed content, in a message or a tool', async (content, expected) => {
    const { items } = await play([
      { update: { sessionUpdate: 'agent_message_chunk', content } },
      tool({ content: [{ type: 'content', content }] }),
    ]);
    expect(items.map(({ details }) => details.content)).toEqual([[expected], [expected]]);
  });
});

describe('tools', () => {
  test('an item is created at first mention, merges its updates, and never goes back to pending', async () => {
    const { items, payloads } = await play([
      tool({ kind: 'read', status: 'in_progress', rawInput: { path: 'a' } }),
      tool({ title: 'Read a', status: 'pending', locations: [{ path: '/project/a', line: 2 }] }),
      tool({ status: 'completed', rawOutput: 'text' }),
    ]);
    expect(payloads('item.started')[0].details.locations).toEqual([]);
    expect(payloads('item.updated').map(({ status }) => status)).toEqual(['in_progress']);
    expect(items).toMatchObject([
      {
        title: 'Read a',
        status: 'completed',
        details: {
          toolKind: 'read',
          input: { path: 'a' },
          output: 'text',
          locations: [{ path: '/project/a', line: 2 }],
        },
      },
    ]);
  });

  test("a command's output streams in either convention, even late, and its exit code is on the item", async () => {
    const { items, stream } = await play([
      {
        tool: { id: 't', title: 'Test', input: { command: 'npm test' }, terminal: { output: ['a', 'b'], exitCode: 2 } },
      },
      tool({ _meta: { terminal_output_delta: { data: 'c' } } }),
    ]);
    expect(stream('command_output')).toBe('abc');
    expect(items).toMatchObject([
      { itemKind: 'command_execution', status: 'failed', details: { commandSummary: 'npm test', exitCode: 2 } },
    ]);
  });

  test('news of a finished tool makes a new item, and a repeated status makes none', async () => {
    const { items } = await play([
      tool({ status: 'completed' }),
      tool({ status: 'completed' }),
      tool({ status: 'completed', rawOutput: 'more' }),
    ]);
    expect(items.map(({ details }) => [details.toolCallId, details.output])).toEqual([
      ['t', undefined],
      ['t', 'more'],
    ]);
  });

  test.each([
    [{ stop: 'end_turn' }, 'item.updated', 'unknown'],
    [{ stop: 'cancelled' }, 'item.completed', 'canceled'],
    [{ fail: {} }, 'item.completed', 'failed'],
  ])('after %j an unfinished tool and its file change get %s as %s', async (ending, type, status) => {
    const { items } = await play([tool({ content: [diff('/project/a')] }), ending]);
    expect(items).toMatchObject(Array(2).fill({ type, status }));
  });

  test('a dialect can identify an MCP call', async () => {
    const dialect = { identifyMcpTool: ({ _meta }) => _meta?.mcp };
    const mcp = { serverName: 'host', toolName: 'search' };
    const { items } = await play([tool({ _meta: { mcp } }), tool({ name: 'other' })], { dialect });
    expect(items).toMatchObject([{ itemKind: 'mcp_tool_call', details: mcp }]);
  });
});

describe('file changes', () => {
  test('paths are relative, unique and in code-point order', async () => {
    const content = [diff('/project/😀'), diff('/project/～', 'old'), diff('/project/..a/b'), diff('/project/😀', 'x')];
    const { items } = await play([tool({ content, status: 'completed' })]);
    expect(items[1].details).toEqual({
      changes: [
        { path: '..a/b', changeKind: 'created' },
        { path: '～', changeKind: 'modified' },
        { path: '😀', changeKind: 'created' },
      ],
    });
  });

  test("a path that is not plainly inside the folder stays on the tool's item only", async () => {
    const content = ['/project-2/a', '/project/../a', '/project/b/../a', '/project', 'a'].map((path) => diff(path));
    const { items } = await play([tool({ content, status: 'completed' })]);
    expect([items[0].details.content, items[1].details]).toEqual([content, { changes: [], truncated: true }]);
  });

  test('the last diff is told once, though later content replaces it', async () => {
    const { items, stream } = await play([
      tool({ content: [diff('/project/a', 'old\n', 'draft\n')] }),
      tool({ content: [diff('/project/a', 'old\n', 'one\ntwo\n')] }),
      tool({ content: [], status: 'completed' }),
    ]);
    expect(stream('file_change_output')).toBe('--- /project/a\n+++ /project/a\n-old\n+one\n+two\n');
    expect(items[1]).toMatchObject({ itemKind: 'file_change', status: 'completed' });
  });
});
