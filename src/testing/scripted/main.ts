// The program behind `scriptedAgentCommand`.
import { serveScriptedAgent } from './agent.js';

await serveScriptedAgent(JSON.parse(process.argv[2] ?? '{}'));
