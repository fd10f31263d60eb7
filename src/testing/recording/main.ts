// The program behind `replayAgentCommand`.
import { messageOf } from '../../support/errors.js';
import { processStdio } from '../peer/stdio.js';
import { serveRecording } from './replay.js';

const stdio = processStdio();
try {
  await serveRecording(process.argv[2] ?? '', stdio);
} catch (error) {
  stdio.stderr(`${messageOf(error)}\n`);
  await stdio.exit({ exitCode: 1 });
}
