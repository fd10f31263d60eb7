import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';

const HOSTS = [
  '*.anthropic.com',
  '*.claude.com',
  '*.openai.com',
  'chatgpt.com',
  '*.googleapis.com',
  '*.x.ai',
  '*.grok.com',
  '*.cline.bot',
];
const OPENAI_ACCOUNT = { 'https://api.openai.com/auth': { chatgpt_account_id: 'me', chatgpt_plan_type: 'plus' } };

export interface Tokens {
  access: string;
  refresh: string;
  /** In milliseconds. */
  expires: number;
}

/** A proxy on loopback that plays every vendor's sign-in service itself. Each refresh token works only once. */
export async function startVendor(folder: string) {
  const expired = mint(-3_600_000);
  const issued = [expired];
  const seen = { refreshes: 0, reuses: 0 };
  const authorizations: string[] = [];
  const firstRefresh = Promise.withResolvers<void>();

  function refresh(body: string): object | undefined {
    if (!decodeURIComponent(body).includes(issued.at(-1).refresh)) return void seen.reuses++;
    const tokens = mint(8 * 3_600_000);
    issued.push(tokens);
    seen.refreshes++;
    firstRefresh.resolve();
    const userInfo = { subject: 'me', clineUserId: 'me', email: 'me@example.invalid', name: 'A User', accounts: [] };
    const data = {
      accessToken: tokens.access,
      refreshToken: tokens.refresh,
      tokenType: 'Bearer',
      expiresAt: new Date(tokens.expires),
      userInfo,
    };
    const oauth = {
      access_token: tokens.access,
      refresh_token: tokens.refresh,
      token_type: 'Bearer',
      expires_in: 28_800,
    };
    if (body.includes('user:inference')) return { ...oauth, scope: 'user:inference user:profile' };
    if (body.includes('grantType')) return { success: true, data };
    return body.includes('"app_') || body.includes('=app_') ? { ...oauth, id_token: tokens.access } : oauth;
  }

  async function serve(request: IncomingMessage, response: ServerResponse) {
    const { url = '', headers } = request;
    const body = await text(request);
    const send = (status: number, value: object) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(value));
    authorizations.push(headers.authorization ?? '');
    const issuer = `https://${headers.host}`;
    if (/\/(token|refresh)$/.test(url)) {
      const answer = refresh(body);
      return answer ? send(200, answer) : send(400, { error: 'invalid_grant' });
    }
    if (url.endsWith('/openid-configuration'))
      return send(200, {
        issuer,
        authorization_endpoint: `${issuer}/authorize`,
        token_endpoint: `${issuer}/token`,
        jwks_uri: `${issuer}/keys`,
      });
    if (url.includes('tokeninfo')) return send(200, { expires_in: 28_800, scope: 'openid' });
    if (url.includes(':loadCodeAssist'))
      return send(200, { currentTier: { id: 'standard-tier' }, cloudaicompanionProject: 'lab' });

    send(404, { error: 'not_found' });
  }

  const { authority, ...identity } = makeCertificate(folder);
  const tls = createTlsServer(identity, (request, response) =>
    serve(request, response).catch(() => response.destroy()),
  );
  const proxy = createServer().on('connect', (_request, socket) => {
    socket.on('error', () => socket.destroy()).write('HTTP/1.1 200 OK\r\n\r\n');
    tls.emit('connection', socket);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  const HTTPS_PROXY = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  return {
    expired,
    issued,
    seen,
    authorizations,
    firstRefresh: firstRefresh.promise,
    env: {
      HTTPS_PROXY,
      NO_PROXY: '127.0.0.1',
      NODE_EXTRA_CA_CERTS: authority,
      SSL_CERT_FILE: authority,
      GROK_EXTRA_CA_BUNDLE: authority,
    },
    [Symbol.dispose]: () => void proxy.close(),
  };
}

function mint(lifetimeMs: number): Tokens {
  const expires = Date.now() + lifetimeMs;
  const encode = (value: object) => Buffer.from(JSON.stringify(value)).toString('base64url');
  const claims = { sub: 'me', email: 'me@example.invalid', exp: Math.floor(expires / 1000), ...OPENAI_ACCOUNT };
  const access = `${encode({ alg: 'none' })}.${encode(claims)}.${randomBytes(32).toString('base64url')}`;
  return { access, refresh: `rt_${randomBytes(24).toString('hex')}`, expires };
}

function makeCertificate(folder: string) {
  const create = (name: string, ...args: string[]) =>
    execFileSync(
      'openssl',
      [
        ...'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'.split(' '),
        '-subj',
        `/CN=${name}`,
        '-keyout',
        `${name}.key`,
        '-out',
        `${name}.pem`,
        ...args,
      ],
      { cwd: folder, stdio: 'pipe' },
    );
  create('authority');
  const names = `subjectAltName=${HOSTS.map((host) => `DNS:${host}`).join(',')}`;
  create(
    'vendor',
    '-CA',
    'authority.pem',
    '-CAkey',
    'authority.key',
    '-addext',
    names,
    '-addext',
    'basicConstraints=critical,CA:FALSE',
  );
  const [key, cert] = ['vendor.key', 'vendor.pem'].map((name) => readFileSync(join(folder, name)));
  return { authority: join(folder, 'authority.pem'), key, cert };
}
