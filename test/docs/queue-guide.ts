// The programs of the guide to queues, put together as the guide says.
import { read, snippetsOf } from './pages.js';

const PAGE = 'docs/many-agents.md';
const snippetWith = (name: string) => snippetsOf(PAGE).find((code) => code.includes(name));

export const workerOf = (page: string) => /^```ts worker\n(.*?)^```$/ms.exec(read(page))[1];

const queue = snippetWith('createSessionExecutor');
const [imports, executor, rest] = queue.split('\n\n');

export const guide = {
  queue,
  worker: [imports, executor, workerOf(PAGE)].join('\n'),
  queueOnFleet: [imports, snippetWith('createTemporalExecutor'), rest].join('\n'),
};

/** The program with a test's agent and folder in place of the guide's. */
export function adapt(code: string, { agent, cwd }) {
  const { command, args } = agent;
  return code
    .replace('agent: run.target.id', `agent: ${JSON.stringify({ command, args })}`)
    .replace("'/srv/app'", JSON.stringify(cwd));
}

/** A project whose `npm test` passes once there is a file `fixed`. */
export const CHECKED_PROJECT = { 'package.json': JSON.stringify({ scripts: { test: 'test -e fixed' } }) };
