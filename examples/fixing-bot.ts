// Has an agent fix the failing tests of the current folder in a private copy, and applies the work only if they pass.
//   npx tsx examples/fixing-bot.ts claude
// With no agent named, a scripted one stands in, so it needs no account. It can fix examples/broken-sum.
import { fileURLToPath } from 'node:url';
import { checkSandbox, openSession } from 'acp-host';

const scripted = { command: process.execPath, args: [fileURLToPath(new URL('fixing-agent.js', import.meta.url))] };
const agent = process.argv[2] ?? scripted;
// A real agent always needs the sandbox. The scripted one can do without.
const sandbox = agent !== scripted || !(await checkSandbox().catch(() => 'unavailable'));

await using session = await openSession({ agent, permissions: 'all', sandbox, isolate: true });
const { outcome, verification } = await session.prompt('Fix the failing test.', { verify: 'npm test' }).result;
console.log(`${outcome} on try ${verification?.attempts ?? 1}`);
if (outcome === 'completed') console.log((await session.workspace.apply()).changes);
else process.exitCode = 1;
