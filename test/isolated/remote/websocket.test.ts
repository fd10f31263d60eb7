import { once } from 'node:events';
import { createServer } from 'node:http';
import { inspectAgent } from 'acp-host';
import { expect, onTestFinished, test } from 'vitest';

test('headers go over ws:// to another machine only if the caller insists', async () => {
  const seen = [];
  const server = createServer((request, response) => {
    seen.push(request.headers.authorization);
    response.writeHead(401).end();
  });
  await once(server.listen(0, '127.0.0.2'), 'listening');
  onTestFinished(() => void server.close());
  const agent = { url: `ws://other.test:${server.address().port}/acp`, headers: { Authorization: 'dummy' } };

  await expect(inspectAgent({ agent, cwd: '/' })).rejects.toThrow('allowInsecureHeaders');
  expect(seen).toEqual([]);
  await expect(inspectAgent({ agent: { ...agent, allowInsecureHeaders: true }, cwd: '/' })).rejects.toThrow('HTTP 401');
  expect(seen).toEqual(['dummy']);
});
