import { describe } from 'vitest';
import type { AgentName } from '../lab/index.js';
import { isShortRun } from '../lab/short-run.js';
import { askingScenarios } from './asking.js';
import { backgroundScenarios } from './background.js';
import { cancelScenarios } from './cancel.js';
import { doctorScenario } from './command.js';
import { contextScenarios } from './context.js';
import { conversationScenarios } from './conversations.js';
import { failureScenarios } from './failures.js';
import { inputScenarios, modelScenario } from './input.js';
import { lifetimeScenarios } from './lifetime.js';
import { editsScenario, policyScenarios } from './policies.js';
import { privateCopyScenario } from './private-copy.js';
import { resultScenarios } from './results.js';
import { sandboxScenarios, shortSandboxTest } from './sandbox.js';
import { shareSession } from './shared-session.js';
import { toolListScenario } from './tool-list.js';
import { undoScenario } from './undo.js';
import { workScenarios } from './work.js';

/** In a short run only these go through the scenarios that start the agent many times. They are quick to start. */
const FULL_IN_SHORT_RUN: AgentName[] = ['codex'];

export function testAgent(agent: AgentName) {
  // An agent takes seconds to start. Sharing one also shows that each scenario leaves the session usable.
  describe('in one session', () => {
    const shared = shareSession(agent);
    workScenarios(agent, shared);
    undoScenario(agent, shared);
    cancelScenarios(agent, shared);
    inputScenarios(agent, shared);
    failureScenarios(agent, shared);
    modelScenario(agent, shared);
  });
  toolListScenario(agent);
  privateCopyScenario(agent);
  if (isShortRun && !FULL_IN_SHORT_RUN.includes(agent)) {
    editsScenario(agent);
    shortSandboxTest(agent);
    return;
  }
  resultScenarios(agent);
  lifetimeScenarios(agent);
  contextScenarios(agent);
  conversationScenarios(agent);
  backgroundScenarios(agent);
  policyScenarios(agent);
  askingScenarios(agent);
  doctorScenario(agent);
  sandboxScenarios(agent);
}
