import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { serve } from '../../ai-sdk/client.js';
import { createLab } from './lab.js';

test('a sandboxed chat keeps its copy across a restart, and its routes undo and apply', async () => {
  const { agent, cwd, env, root } = createLab();
  const session = { agent, env, permissions: 'all', sandbox: true, isolate: true };
  const options = { cwd, session, store: new Map() };
  const answers: string[] = [];
  function start() {
    const { post, call, tab, handler, errors } = serve([], options);
    async function act(name: string, more = {}) {
      const token = (await (await call('/chat/diff')).json())[name];
      const answer = await (await post(`/chat/${name}`, { token, ...more })).json();
      answers.push(JSON.stringify(answer));
      return answer;
    }
    return { chat: tab(), act, errors, close: handler.close };
  }

  const first = start();
  for (const text of ['touch kept .mcp.json', 'touch undone']) await first.chat.sendMessage({ text });
  expect(await first.act('undo')).toMatchObject({ changes: [{ path: 'undone' }] });
  await first.close();

  const second = start();
  // The first of these fails in the shell, since the notice of the undo comes with it.
  await second.chat.sendMessage({ text: 'true' });
  await second.chat.sendMessage({ text: 'ls' });
  expect([JSON.parse(second.chat.text).output, existsSync(join(cwd, 'kept'))]).toEqual(['a.txt\nkept', false]);
  await second.close();

  const third = start();
  expect(await third.act('apply')).toMatchObject({ code: 'workspace_protected', paths: ['.mcp.json'] });
  expect(await third.act('apply', { exclude: ['.mcp.json'] })).toMatchObject({ changes: [{ path: 'kept' }] });
  expect([existsSync(join(cwd, 'kept')), first.errors, second.errors, third.errors]).toEqual([true, [], [], []]);
  expect([...answers, ...first.chat.responses, ...second.chat.responses].join()).not.toContain(root);
});

test("what the sandbox says of the server's own files goes to the log, and not to the browser", async () => {
  const { agent, cwd, env, outside } = createLab();
  const sandbox = { hide: [join(outside, 'private-name')] };
  const { tab, errors } = serve([], { cwd, session: { agent, env, permissions: 'all', sandbox } });
  const chat = tab();
  await chat.sendMessage({ text: 'true' });
  expect(chat.partsOf('data-warning')).toMatchObject([{ data: { code: 'sandbox_path_not_hidden' } }]);
  expect([chat.responses.join(), errors.join()].map((text) => text.includes('private-name'))).toEqual([false, true]);
});
