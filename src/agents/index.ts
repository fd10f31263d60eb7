export type { AskingLaunch, AskingMode, AskingSetting, KnownAgent } from './known-agent.js';
export { findKnownAgent, knownAgents } from './known-agents.js';
