import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createServer as createSecureServer } from 'node:https';
import { connect } from 'node:net';
import { join } from 'node:path';
import { defineTool } from 'acp-host';
import { describe, expect, test } from 'vitest';
import { CURL, callHostTool, codes, createLab, SECRET, serve } from './lab.js';

/** The names under `.test` lead here; see ../hosts. */
const NAMED = '127.0.0.2';

/** A proxy of the user's, which tunnels every request to `port`. */
async function serveProxy(port) {
  const proxy = await serve({ respond: (_request, response) => response.end('by proxy') });
  proxy.server.on('connect', ({ url, headers }, socket) => {
    proxy.requests.push({ url, headers });
    const onward = connect(port, NAMED, () => socket.write('HTTP/1.1 200 OK\r\n\r\n'));
    for (const end of [socket, onward]) end.on('error', () => {});
    socket.pipe(onward).pipe(socket);
  });
  return proxy;
}

describe('hosts', () => {
  test('none is reachable by default, and a refused one gives one warning with the flag', async () => {
    const [local, named] = [await serve(), await serve({ host: NAMED })];
    const attempts = [
      `http://127.0.0.1:${local.port}`,
      `--noproxy '' http://127.0.0.1:${local.port}`,
      `--noproxy '*' http://${NAMED}:${named.port}`,
    ];
    const lab = createLab();
    const confined = await lab.open();
    const refused = await confined.run(
      `${CURL} http://other.test:${named.port} || ${CURL} -p http://other.test:${named.port}`,
    );
    expect(refused.warnings).toEqual([
      { code: 'sandbox_host_refused', message: expect.stringContaining(`--allow-host other.test:${named.port}`) },
    ]);
    for (const attempt of attempts) expect(await confined.succeeds(`${CURL} ${attempt}`), attempt).toBe(false);
    expect([local.requests, named.requests]).toEqual([[], []]);

    const free = await lab.open({ sandbox: false });
    for (const attempt of attempts) expect(await free.output(`${CURL} ${attempt}`)).toBe('served');
  });

  test('* allows any public address, and no private one', async () => {
    const [local, named] = [await serve(), await serve({ host: NAMED })];
    // The user's proxy answers for the public ones, so they are never contacted.
    const proxy = await serveProxy(named.port);
    const env = { HTTP_PROXY: `http://127.0.0.1:${proxy.port}` };
    const { run, output } = await createLab().open({ sandbox: { hosts: ['*'] }, env });
    expect(await output(`${CURL} http://unlisted.test`)).toBe('by proxy');
    for (const host of [`other.test:${named.port}`, `${NAMED}:${named.port}`, `localhost:${local.port}`])
      expect(codes(await run(`${CURL} --noproxy '' http://${host}`)), host).toEqual(['sandbox_host_refused']);
    expect([local.requests, named.requests, proxy.requests.length]).toEqual([[], [], 1]);
  });

  test('a local host that is listed with no port gives a warning', async () => {
    const { port } = await serve();
    const { run } = await createLab().open({ sandbox: { hosts: ['localhost'] } });
    expect(await run(`${CURL} http://localhost:${port}`)).toMatchObject({
      output: '',
      warnings: [{ code: 'sandbox_host_refused', message: expect.stringContaining('add its port') }],
    });
  });

  test('two sessions with different rules run side by side', async () => {
    const [one, two] = [await serve(), await serve()];
    const lab = createLab();
    const sessions = await Promise.all(
      [`127.0.0.1:${one.port}`, `localhost:${two.port}`].map((host) => lab.open({ sandbox: { hosts: [host] } })),
    );
    const script = `${CURL} http://127.0.0.1:${one.port} && echo 1; ${CURL} http://localhost:${two.port} && echo 2`;
    expect(await Promise.all(sessions.map(({ output }) => output(script)))).toEqual(['served1', 'served2']);
  });

  test('a name, a wildcard and a port each allow what they say', async () => {
    const [{ port }, second] = [await serve({ host: NAMED }), await serve({ host: NAMED })];
    const { succeeds } = await createLab().open({ sandbox: { hosts: [`Allowed.test:${port}`, '*.wild.test', NAMED] } });
    const expected = {
      [`allowed.test:${port}`]: true,
      [`allowed.test:${second.port}`]: false,
      [`b.a.wild.test:${second.port}`]: true,
      [`wild.test:${port}`]: false,
      [`other.test:${port}`]: false,
    };
    for (const [host, allowed] of Object.entries(expected))
      for (const tunnel of ['', '-p']) expect(await succeeds(`${CURL} ${tunnel} http://${host}`), host).toBe(allowed);
  });

  test('a listed name does not lead to a loopback address that is not listed', async () => {
    const { port, requests } = await serve({ host: NAMED });
    const { run } = await createLab().open({ sandbox: { hosts: ['allowed.test'] } });
    const { warnings } = await run(`${CURL} http://allowed.test:${port}; ${CURL} -p http://allowed.test:${port}`);
    expect(warnings.map(({ message }) => message)).toEqual([expect.stringContaining(`--allow-host ${NAMED}:${port}`)]);
    expect(requests).toEqual([]);
  });

  test('a large body passes a forwarded port whole, both ways', async () => {
    const { port } = await serve({ respond: (request, response) => request.pipe(response) });
    const { output } = await createLab().open({ sandbox: { hosts: [`127.0.0.1:${port}`] } });
    const script = `head -c 8000000 /dev/urandom > /tmp/in; ${CURL} --data-binary @/tmp/in http://127.0.0.1:${port} | cmp - /tmp/in && echo same`;
    expect(await output(script)).toBe('same');
  });

  test('the user’s proxy is used, except for NO_PROXY, and its password stays outside', async () => {
    const { port } = await serve({ host: NAMED });
    const proxy = await serveProxy(port);
    const env = { HTTP_PROXY: `http://me:${SECRET}@127.0.0.1:${proxy.port}`, NO_PROXY: '.wild.test' };
    const { output } = await createLab().open({ env, sandbox: { hosts: ['allowed.test', 'a.wild.test', NAMED] } });
    expect(await output(`${CURL} http://allowed.test:${port}; ${CURL} http://a.wild.test:${port}`)).toBe(
      'by proxyserved',
    );
    expect(proxy.requests.map(({ headers }) => headers['proxy-authorization'])).toEqual([
      `Basic ${btoa(`me:${SECRET}`)}`,
    ]);
    expect(await output('cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline')).not.toContain(SECRET);
  });
});

describe('a model’s key', () => {
  const services = (env) => [
    { url: env.MODEL_URL, keyVariables: ['MODEL_KEY'], redirect: (url) => ({ MODEL_URL: url }) },
  ];
  const ASK = `${CURL} -H "authorization: Bearer $MODEL_KEY" -H "x-note: $MODEL_KEY" "$MODEL_URL/chat?key=$MODEL_KEY"`;

  async function serveSecurely(lab) {
    const [key, cert] = [join(lab.root, 'key.pem'), join(lab.root, 'cert.pem')];
    const flags =
      '-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=model.test -addext subjectAltName=DNS:model.test';
    execFileSync('openssl', ['req', ...flags.split(' '), '-keyout', key, '-out', cert], { stdio: 'ignore' });
    const create = (listener) => createSecureServer({ key: readFileSync(key), cert: readFileSync(cert) }, listener);
    const model = await serve({ host: NAMED, create });
    return {
      ...model,
      env: { MODEL_URL: `https://model.test:${model.port}/v1/`, MODEL_KEY: SECRET, NODE_EXTRA_CA_CERTS: cert },
    };
  }

  test.for([false, true])('stays outside, and is added for the one origin; through a proxy: %s', async (proxied) => {
    const lab = createLab({ sandbox: { services } });
    const model = await serveSecurely(lab);
    const proxy = await serveProxy(model.port);
    const { output } = await lab.open({
      env: { ...model.env, HTTPS_PROXY: proxied ? `127.0.0.1:${proxy.port}` : undefined },
    });
    expect(await output(ASK)).toBe('served');
    const headers = {
      authorization: `Bearer ${SECRET}`,
      host: `model.test:${model.port}`,
      'x-note': expect.stringContaining('placeholder'),
    };
    expect(model.requests).toMatchObject([{ url: `/v1/chat?key=${SECRET}`, headers }]);
    expect(proxy.requests).toHaveLength(proxied ? 1 : 0);
    expect(await output('cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline /run/acp-host/*')).not.toContain(SECRET);
  });

  test('goes to no other origin, by a redirect, a Host header or a full URL', async () => {
    const other = await serve();
    const elsewhere = `http://127.0.0.1:${other.port}`;
    const model = await serve({
      respond: (_request, response) => response.writeHead(307, { location: elsewhere }).end(),
    });
    const env = { MODEL_URL: `http://127.0.0.1:${model.port}`, MODEL_KEY: SECRET };
    const { run } = await createLab({ sandbox: { services } }).open({
      env,
      sandbox: { hosts: [`127.0.0.1:${other.port}`] },
    });
    const tried = await run(
      `${ASK} -L; ${ASK} -H "host: 127.0.0.1:${other.port}"; ${ASK} --request-target ${elsewhere}/; ${ASK} -X TRACE`,
    );
    expect(codes(tried)).toEqual(['sandbox_gateway_failed']);
    expect([model.requests.length, other.requests]).toEqual([2, []]);
  });

  test('is not sent to a server whose certificate is not trusted', async () => {
    const lab = createLab({ sandbox: { services } });
    const model = await serveSecurely(lab);
    const { run } = await lab.open({ env: { ...model.env, NODE_EXTRA_CA_CERTS: undefined } });
    expect((await run(ASK)).warnings[0].message).toMatch(/SELF_SIGNED/);
    expect(model.requests).toEqual([]);
  });

  test('without one, the service is reached as it is', async () => {
    const { port } = await serve({ host: NAMED });
    const { output } = await createLab({ sandbox: { services } }).open({
      env: { MODEL_URL: `http://model.test:${port}` },
    });
    expect(await output(`echo $MODEL_URL; ${CURL} $MODEL_URL`)).toBe(`http://model.test:${port}\nserved`);
  });
});

describe('tools', () => {
  test('the host’s tools can be called', async () => {
    const tools = { greet: defineTool({ description: 'Greets.', run: () => 'hello from outside' }) };
    const { output } = await createLab().open({ tools });
    expect(await output(callHostTool('greet', {}))).toContain('hello from outside');
  });

  test('a delegate gets its parent’s sandbox', async () => {
    const lab = createLab();
    const ended = [];
    const { run } = await lab.open({
      sandbox: { workspace: 'read' },
      delegates: [{ agent: lab.agent, name: 'helper' }],
      onDelegateStatus: (task) => task.result && ended.push(task.result.text),
    });
    await run(
      callHostTool('delegate_task', { operationId: 'one', target: 'helper', prompt: 'cat a.txt ~/.ssh/key; touch x' }),
    );
    await expect.poll(() => ended).toEqual([expect.stringMatching(/"acat: .*No such file.*Read-only file system/)]);
  });

  test('a local MCP server that is not listed gives a warning', async () => {
    const { port } = await serve();
    const { run } = await createLab().open({
      mcpServers: [{ type: 'http', name: 'local', url: `http://localhost:${port}/mcp` }],
    });
    expect((await run('true')).warnings[0].message).toContain(`--allow-host localhost:${port}`);
  });
});
