// The program behind `scriptedAgentCommand`, which has checked the script. Tests start it often, so it loads little.
import { processStdio } from '../peer/stdio.js';
import { serveScript } from './serve.js';

let sessions = 0;
await serveScript(JSON.parse(process.argv[2] ?? '{}'), processStdio(), () => `session-${++sessions}`);
