import type { OwnAgentError } from '../protocol/agent-error.js';

export const credentialsRefused: OwnAgentError = {
  category: 'authentication',
  code: 'model_authentication_failed',
  message: "The model's service refused the agent's credentials. Sign in again, or check the API key.",
  recovery: { kind: 'user_action', action: 'authenticate' },
};

export const rateLimited: OwnAgentError = {
  category: 'rate_limited',
  code: 'model_rate_limited',
  message: "The model's service is limiting requests. Try again later.",
  recovery: { kind: 'retry' },
};

export const overloaded: OwnAgentError = {
  category: 'overloaded',
  code: 'model_overloaded',
  message: "The model's service is overloaded. Try again later.",
  recovery: { kind: 'retry' },
};

export const billingRefused: OwnAgentError = {
  category: 'quota_exhausted',
  code: 'model_billing_failed',
  message: "The model's service refused the request for a billing reason. Check the account's credit.",
  recovery: { kind: 'user_action', action: 'review_allowance' },
};

export const systemError: OwnAgentError = {
  category: 'provider',
  code: 'agent_system_error',
  message: 'The agent marked this turn as a system error. Its last message may say why.',
  recovery: { kind: 'unknown' },
};
