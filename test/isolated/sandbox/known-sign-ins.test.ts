import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { findKnownAgent } from 'acp-host/agents';
import { expect, test } from 'vitest';
import { writeFiles } from '../../session/helpers.js';
import { createLab } from './lab.js';

const oauth = (n) => ({ access_token: `a.${n}`, refresh_token: `r/${n}`, token_type: 'Bearer', expiry_date: n });
const byVendor = (n) => ({ openai: { type: 'oauth', access: `a${n}`, refresh: `r${n}`, expires: n, accountId: 'me' } });

/** Each agent's file, and what it holds after `n` refreshes. */
const SIGN_INS = {
  claude: [
    '.claude/.credentials.json',
    (n) => ({
      claudeAiOauth: {
        accessToken: `a-${n}`,
        refreshToken: `r-${n}`,
        expiresAt: n,
        scopes: ['user:inference', 'user:profile'],
        subscriptionType: 'max',
      },
    }),
  ],
  codex: [
    '.codex/auth.json',
    (n) => ({
      OPENAI_API_KEY: null,
      tokens: { id_token: `i.${n}`, access_token: `a.${n}`, refresh_token: `r.${n}`, account_id: 'me' },
      last_refresh: `2026-01-01T00:00:0${n}.5Z`,
    }),
  ],
  gemini: [
    '.gemini/oauth_creds.json',
    (n) => ({ ...oauth(n), id_token: `i${n}`, scope: `https://a.invalid/all openid` }),
  ],
  grok: [
    '.grok/auth.json',
    (n) => ({
      'https://a.invalid::id': { key: `k${n}`, create_time: `2026-01-01T00:00:0${n}Z`, refresh_token: `r${n}` },
    }),
  ],
  cline: [
    '.cline/data/settings/providers.json',
    (n) => ({
      providers: {
        cline: { settings: { auth: { accessToken: `workos:a${n}` } }, updatedAt: `2026-01-01T00:00:0${n}Z` },
      },
    }),
  ],
  kimi: ['.kimi-code/credentials/kimi-code-env-0e4f99c69cc27850.json', oauth],
  opencode: ['.local/share/opencode/auth.json', byVendor],
  qwen: ['.qwen/oauth_creds.json', (n) => ({ ...oauth(n), resource_url: 'models.invalid' })],
  pi: ['.pi/agent/auth.json', byVendor],
};

test.for(Object.entries(SIGN_INS))("a refresh by %s reaches the user's file", async ([name, [path, after]]) => {
  const lab = createLab({ sandbox: { folders: findKnownAgent(name).sandbox.folders } });
  writeFiles(lab.home, { [path]: JSON.stringify(after(0)) });
  writeFiles(lab.cwd, { 'refreshed.json': JSON.stringify(after(1)) });
  const { run } = await lab.open();

  expect(await run(`test -s "$HOME/${path}" && cp refreshed.json "$HOME/${path}"`)).toMatchObject({
    status: 0,
    warnings: [],
  });
  expect(JSON.parse(readFileSync(join(lab.home, path), 'utf8'))).toEqual(after(1));
});
