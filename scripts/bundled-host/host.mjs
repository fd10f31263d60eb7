// The host that scripts/check-bundles.mjs bundles. It runs one turn, prints the result, and waits to be killed.
import { openSession } from 'acp-host';

// A CJS bundle cannot have a top-level await.
async function main() {
  const session = await openSession({
    agent: { command: process.argv[2], args: [process.argv[3]], like: 'qwen' },
    permissions: 'deny',
    tools: { greet: { description: 'Returns a greeting.', run: () => 'Hello from the host' } },
  });
  const { outcome, text } = await session.prompt('Call the tool.').result;
  console.log(JSON.stringify({ outcome, text }));
}

main();
