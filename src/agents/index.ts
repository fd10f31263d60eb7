export type { AskingSetting } from '../conversation/settings.js';
export type { SandboxNeeds } from '../sandbox/needs.js';
export { defineAgent } from './define-agent.js';
export type { AgentDefinition, AskingLaunch, AskingMode, KnownAgent } from './known-agent.js';
export { findKnownAgent, knownAgents } from './known-agents.js';
