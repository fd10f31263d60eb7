import { spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { openSession } from 'acp-host';
import { describe, expect, onTestFinished, test } from 'vitest';
import { type AgentName, startLab, writeFiles } from './lab/index.js';
import { isShortRun } from './lab/short-run.js';
import { startVendor, type Tokens } from './lab/vendor.js';

interface StoredSignIn {
  path: string;
  content(tokens: Tokens): object;
  files?: Record<string, object>;
  env?: Record<string, string | undefined>;
  /** Its own processes take no lock, so two that refresh in the same instant collide outside the sandbox too. */
  hasNoLock?: boolean;
}

const LONG_AGO = '2020-01-01T00:00:00.000Z';
const GROK_CLIENT = 'b1a00492-073a-47ea-816f-4c329264a828';
const SIGN_INS: Partial<Record<AgentName, StoredSignIn>> = {
  claude: {
    path: '.claude/.credentials.json',
    content: ({ access, refresh, expires }) => ({
      claudeAiOauth: {
        accessToken: access,
        refreshToken: refresh,
        expiresAt: expires,
        scopes: ['user:inference', 'user:profile'],
        subscriptionType: 'max',
      },
    }),
    env: { ANTHROPIC_BASE_URL: undefined },
  },
  codex: {
    path: '.codex/auth.json',
    content: ({ access, refresh }) => ({
      auth_mode: 'chatgpt',
      OPENAI_API_KEY: null,
      tokens: { id_token: access, access_token: access, refresh_token: refresh, account_id: 'me' },
      last_refresh: LONG_AGO,
    }),
    hasNoLock: true,
  },
  gemini: {
    path: '.gemini/oauth_creds.json',
    content: ({ access, refresh, expires }) => ({
      access_token: access,
      refresh_token: refresh,
      token_type: 'Bearer',
      expiry_date: expires,
    }),
    files: {
      '.gemini/settings.json': {
        tools: { useRipgrep: false },
        general: { enableAutoUpdate: false },
        security: { auth: { selectedType: 'oauth-personal' } },
      },
    },
    env: { GOOGLE_GEMINI_BASE_URL: undefined, NO_BROWSER: '1' },
    hasNoLock: true,
  },
  grok: {
    path: '.grok/auth.json',
    content: ({ access, refresh, expires }) => ({
      [`https://auth.x.ai::${GROK_CLIENT}`]: {
        key: access,
        auth_mode: 'oidc',
        create_time: LONG_AGO,
        user_id: 'me',
        email: 'me@example.invalid',
        refresh_token: refresh,
        expires_at: new Date(expires),
        oidc_issuer: 'https://auth.x.ai',
        oidc_client_id: GROK_CLIENT,
      },
    }),
  },
  cline: {
    path: '.cline/data/settings/providers.json',
    content({ access, refresh, expires }) {
      const auth = { accessToken: `workos:${access}`, refreshToken: refresh, expiresAt: expires, accountId: 'me' };
      const cline = { settings: { provider: 'cline', auth }, updatedAt: LONG_AGO, tokenSource: 'oauth' };
      return { version: 1, lastUsedProvider: 'cline', providers: { cline } };
    },
    env: { CLINE_PROVIDER: undefined, CLINE_MODEL: undefined, CLINE_TELEMETRY_DISABLED: undefined },
  },
};
const agents = (isShortRun ? ['codex'] : Object.keys(SIGN_INS)) as AgentName[];

describe.for(agents)('%s refreshes a stored sign-in in the sandbox', (agent) => {
  test.for([
    ['alone', 1],
    ['two at a time', 2],
  ] as const)('%s, and the user stays signed in', async ([, count]) => {
    const { path, content, files, env, hasNoLock } = SIGN_INS[agent];
    await using lab = await startLab(agent, { signedIn: false });
    using vendor = await startVendor(lab.root);
    writeFiles(lab.home, { ...files, [path]: content(vendor.expired) });

    const warnings: { code?: string }[] = [];
    async function work(name: string, sandbox: boolean) {
      const cwd = join(lab.root, name);
      mkdirSync(cwd);
      const session = await openSession({
        agent,
        cwd,
        sandbox,
        permissions: 'all',
        env: { ...lab.env, ...vendor.env, ...env },
        onDiagnostic: (seen) => seen.kind === 'sandbox' && warnings.push(seen),
      });
      onTestFinished(() => session.close());

      // The vendor serves no model, so the turn may fail. Some agents refresh only for a prompt.
      // Codex refreshes as it opens, and would retry the turn for half a minute.
      if (agent !== 'codex') warnings.push(...(await session.prompt('Hello').result).warnings);

      return session;
    }
    const first = work('one', true);
    const startOfSecond = hasNoLock ? Promise.race([vendor.firstRefresh, first]) : Promise.resolve();
    const sessions = await Promise.all([first, ...(count > 1 ? [startOfSecond.then(() => work('two', true))] : [])]);
    for (const session of sessions) await session.close();

    expect(vendor.seen).toEqual({ refreshes: 1, reuses: 0 });
    const stored = readFileSync(join(lab.home, path), 'utf8');
    expect(stored).toContain(vendor.issued[1].access);
    // Google never replaces a refresh token, and Gemini ignores a new one.
    expect(stored).toContain(vendor.issued[agent === 'gemini' ? 0 : 1].refresh);
    expect(warnings.filter(({ code }) => code?.startsWith('sandbox_'))).toEqual([]);
    const patterns = vendor.issued.flatMap(({ access, refresh }) => ['-e', access, '-e', refresh]);
    const copies = spawnSync('grep', ['-rlF', ...patterns, join(lab.home, '.local/state/acp-host')], {
      encoding: 'utf8',
    });

    expect([copies.status, copies.stdout]).toEqual([1, '']);

    vendor.authorizations.length = 0;
    await (await work('outside', false)).close();
    expect(vendor.authorizations.join()).toContain(vendor.issued[1].access);
    expect(vendor.seen).toEqual({ refreshes: 1, reuses: 0 });
  });
});
