// A web chat for one person, on loopback behind a token. It prints the address to open.
//   node server.ts [--agent claude] [--cwd FOLDER] [--data FOLDER] [--port 3000]
import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import { mkdir, readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { serve } from '@hono/node-server';
import { defineAgent } from 'acp-host/agents';
import { createChatHandler } from 'acp-host/ai-sdk';
import { build } from 'esbuild';
import { Hono } from 'hono';
import { getCookie, setCookie } from 'hono/cookie';
import { listChats } from './list-chats.ts';

const here = import.meta.dirname;
const { values } = parseArgs({
  options: {
    agent: { type: 'string' },
    cwd: { type: 'string' },
    data: { type: 'string', default: join(here, '.data') },
    port: { type: 'string', default: '3000' },
  },
});
const store = resolve(values.data, 'chats');
const cwd = resolve(values.cwd ?? join(values.data, 'workspace'));
await mkdir(store, { recursive: true, mode: 0o700 });
if (!values.cwd) await mkdir(cwd, { recursive: true });

const demoAgent = defineAgent({
  name: 'demo',
  command: process.execPath,
  args: [join(here, 'demo-agent.js')],
  asking: { kind: 'asks' },
});
const chats = createChatHandler({
  // The token has been checked by then. An app with accounts returns the signed-in user's ID.
  authorize: () => 'owner',
  session: () => ({ agent: values.agent ?? demoAgent, cwd, permissions: 'read-only' }),
  store,
});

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
app.get('/api/chats', async (c) => c.json({ agent: values.agent ?? 'demo', cwd, chats: await listChats(store) }));

const { outputFiles } = await build({
  entryPoints: [join(here, 'app/main.tsx'), join(here, 'app/style.css')],
  outdir: '/',
  bundle: true,
  minify: true,
  write: false,
});
for (const { path, text } of outputFiles)
  app.get(path, (c) => c.body(text, 200, { 'content-type': path.endsWith('.css') ? 'text/css' : 'text/javascript' }));
app.get('/', async (c) => c.html(await readFile(join(here, 'app/index.html'), 'utf8')));

serve({ fetch: app.fetch, hostname: '127.0.0.1', port: Number(values.port) }, ({ port }) =>
  console.log(`http://127.0.0.1:${port}/?token=${token}`),
);
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => chats.close().then(() => process.exit()));
