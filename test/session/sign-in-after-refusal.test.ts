import { defineAgent } from 'acp-host/agents';
import { expect, test, vi } from 'vitest';
import { agentFrom, open } from './helpers.js';

const like = defineAgent({ name: 'mine', command: 'mine', unattendedSignIn: { methodId: 'api-key' } });

function script({ signedIn = false, takesKey = true, id = 'api-key' } = {}) {
  const refuse = (call) => (signedIn ? undefined : call.fail({ code: -32000 }));
  return {
    initialize: { authMethods: [{ id, name: 'Key' }], agentCapabilities: { loadSession: true } },
    handlers: {
      'session/new': refuse,
      'session/load': (call) => refuse(call) ?? {},
      authenticate() {
        signedIn = takesKey;
        return {};
      },
    },
  };
}

test('a refused opening or resume is tried again after one sign-in', async () => {
  const first = await open(script(), { like });
  expect(first.methods()).toEqual(['initialize', 'session/new', 'authenticate', 'session/new']);

  const second = await open(script(), { like, resume: first.session.binding, cwd: first.cwd });
  expect(second.methods()).toEqual(['initialize', 'session/load', 'authenticate', 'session/load']);
});

test('an agent that is signed in gets no sign-in, which could replace its login', async () => {
  expect((await open(script({ signedIn: true }), { like })).methods()).not.toContain('authenticate');
});

test('a sign-in that does not help is not repeated', async () => {
  const agent = script({ takesKey: false });
  const authenticate = vi.spyOn(agent.handlers, 'authenticate');
  await expect(open(agent, { like })).rejects.toMatchObject({ code: 'acp_authentication_required' });
  expect(authenticate).toHaveBeenCalledOnce();
});

test('a method that the agent lacks is named, with those that it has', async () => {
  await expect(open(script({ id: 'other' }), { like })).rejects.toThrow(
    'no sign-in method "api-key". It offers: "other"',
  );
});

test('Codex is signed in only if it has a key to sign in with', async () => {
  const agent = agentFrom(script);
  const withKey = (OPENAI_API_KEY) =>
    open(agent, { like: 'codex', permissions: 'all', env: { OPENAI_API_KEY, CODEX_API_KEY: undefined } });

  expect((await withKey('dummy')).methods()).toContain('authenticate');
  await expect(withKey('')).rejects.toMatchObject({ code: 'acp_authentication_required' });
});
