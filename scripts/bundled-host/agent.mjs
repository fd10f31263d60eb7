// Stands in for Qwen. It reports the host tool's answer and the rules that it was given, and is hard to get rid of.
import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { serveScriptedAgent } from 'acp-host/testing';

/** Both processes outlive their stdin, so only the guardian can end them. They expire in case the check fails. */
const LIFE_SECONDS = 60;
setTimeout(() => process.exit(), LIFE_SECONDS * 1000);
const command = spawn('sleep', [String(LIFE_SECONDS)], { detached: true, stdio: 'ignore' });

await serveScriptedAgent({
  initialize: { agentCapabilities: { mcpCapabilities: { http: true } } },
  modes: { currentModeId: 'default', availableModes: [{ id: 'default', name: 'Default' }] },
  turns: [
    async (turn) => {
      const greeting = await turn.mcp({ name: 'greet' });
      const rulesFile = process.env.QWEN_CODE_SYSTEM_DEFAULTS_PATH;
      const rules = JSON.parse(readFileSync(rulesFile, 'utf8'));
      await turn.say(JSON.stringify({ greeting, rulesFile, rules, pids: [process.pid, command.pid] }));
    },
  ],
});
