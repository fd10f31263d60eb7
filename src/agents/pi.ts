import type { OwnAgentError } from '../protocol/agent-error.js';
import { systemError } from './failures.js';
import type { KnownAgent } from './known-agent.js';
import { modelVariables } from './model-variables.js';
import { sharedSkills, vendorServices } from './sandbox-needs.js';

const RETRYING = /^Retrying( \(attempt \d+\/\d+, waiting \d+s\))?\.\.\.$/;
const retriesRanOut: OwnAgentError = { ...systemError, message: "The agent's model failed, and so did every retry." };

export const pi: KnownAgent = {
  name: 'pi',
  title: 'pi',
  registryId: 'pi-acp',
  command: 'pi-acp',
  args: [],
  install: 'npm install -g pi-acp @earendil-works/pi-coding-agent',
  variables: { names: modelVariables.names, prefixes: ['PI_', ...modelVariables.prefixes] },
  settingsPaths: ['.pi', '.agents'],
  acceptsHostFs: true,
  sandbox: {
    folders: [
      {
        path: '.pi/agent',
        variable: 'PI_CODING_AGENT_DIR',
        settings: [
          ...['settings.json', 'models.json', 'mcp.json', 'trust.json', 'AGENTS.md', 'SYSTEM.md', 'APPEND_SYSTEM.md'],
          ...['prompts', 'skills', 'extensions', 'npm', 'git', 'bin'],
        ],
        signIns: ['auth.json'],
      },
      { path: '.pi/agent/sessions', variable: 'PI_CODING_AGENT_SESSION_DIR' },
      sharedSkills,
    ],
    programs: ['pi'],
    pathVariables: ['PI_ACP_PI_COMMAND', 'PI_PACKAGE_DIR'],
    // No variable sets a base URL, so its keys go inside.
    services: vendorServices,
  },
  dialect: {
    // It sends its banner as a message, just after the result of `session/new`.
    quietAfterOpeningMs: 250,
    // It says "Retry finished" whether or not the retry worked. Only an answer after "Retrying" shows that it did.
    noticeInText: (chunk) => (chunk === 'Retry finished, resuming.' ? '' : RETRYING.exec(chunk)?.[0]),
    failureInText: (chunk) => (RETRYING.test(chunk) ? retriesRanOut : undefined),
  },
  asking: { kind: 'never', reason: 'pi has no permission system: it edits files and runs commands without asking.' },
};
