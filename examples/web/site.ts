import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { serve } from '@hono/node-server';
import type { ChatHandler } from 'acp-host/ai-sdk';
import { build } from 'esbuild';
import { Hono } from 'hono';
import { getCookie, setCookie } from 'hono/cookie';
import { listChats } from './list-chats.ts';

const here = import.meta.dirname;
const { outputFiles } = await build({
  entryPoints: [join(here, 'app/main.tsx'), join(here, 'app/style.css')],
  outdir: '/',
  bundle: true,
  minify: true,
  write: false,
});

interface Site {
  chats: ChatHandler;
  store: string;
  agent: string;
  cwd: string;
  isolate?: boolean;
  port: number;
}

/** Serves the page and its chats on loopback, to whoever has the token in `url`. */
export async function serveSite({ chats, store, agent, cwd, isolate, port }: Site) {
  const token = randomBytes(24).toString('base64url');
  const digest = (text = '') => createHash('sha256').update(text).digest();
  const isToken = (text: string | undefined) => timingSafeEqual(digest(text), digest(token));

  const app = new Hono();
  app.use(async (c, next) => {
    // Cookies are shared by all of a host's ports, so two servers need two names.
    const cookie = `token-${new URL(c.req.url).port}`;
    if (isToken(c.req.query('token'))) {
      setCookie(c, cookie, token, { httpOnly: true, sameSite: 'Strict' });
      return c.redirect('/');
    }
    if (!isToken(getCookie(c, cookie))) return c.text('Open the address that the server printed.', 401);
    c.header('content-security-policy', "default-src 'self'; img-src data:; media-src data:; frame-ancestors 'none'");
    return next();
  });
  app.all('/api/chat/*', (c) => chats.fetch(c.req.raw));
  app.get('/api/chats', async (c) => c.json({ agent, cwd, isolate, ...(await listChats(store)) }));

  for (const { path, text } of outputFiles)
    app.get(path, (c) => c.body(text, 200, { 'content-type': path.endsWith('.css') ? 'text/css' : 'text/javascript' }));
  app.get('/', async (c) => c.html(await readFile(join(here, 'app/index.html'), 'utf8')));

  const server = serve({ fetch: app.fetch, hostname: '127.0.0.1', port });
  await once(server, 'listening');
  return { server, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/?token=${token}` };
}
