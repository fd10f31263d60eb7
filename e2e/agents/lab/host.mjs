// A host with one session, which a test drives over IPC. Each message has one answer.
import { openSession } from '../../../dist/session/index.js';

const { hasTool, ...options } = JSON.parse(process.argv[2]);
const tools = hasTool ? { brew: { description: 'Makes tea', run: () => 'The tea is ready.' } } : undefined;
const session = await openSession({ ...options, tools });

process.on('message', async ({ prompt, options, config }) => {
  if (prompt) process.send(await session.prompt(prompt, options).result);
  else if (config) process.send((await session.configure({ config })) ?? {});
  else process.send(await session.workspace.undo());
});
process.on('disconnect', () => session.close());
process.send(session.binding);
