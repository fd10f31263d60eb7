import { execFile, execFileSync } from 'node:child_process';
import { setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';
import { scriptedAgent } from 'acp-host/testing';
import { expect, test } from 'vitest';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { announce, ask, revise } from './frames.js';
import { open, writeFiles } from './helpers.js';
import { connect } from './mcp-client.js';

const command = (line: string, more = {}) => ({ title: line, kind: 'execute', rawInput: { command: line, ...more } });
const completed = revise({ status: 'completed' });
const other = { toolCallId: 'other' };
const otherCompleted = revise({ ...other, status: 'completed' });
const unasked = (line: string) => [announce(command(line)), line, completed];
const reports = ({ warnings }) =>
  warnings.filter(({ code }) => code === 'policy_bypassed').map(({ message }) => message);

/** A step is a frame, a function or a shell line. A line takes a while, as a real one does, since the file clock is coarse. */
function playing(cwd: string, steps: () => unknown[], onEnd = () => {}) {
  const play = async (turn) => {
    for (const step of steps()) {
      if (typeof step === 'string') await promisify(execFile)('sh', ['-c', `sleep .03; ${step}; sleep .03`], { cwd });
      else if (typeof step === 'function') await step();
      else await (step.update ? turn.update(step.update) : turn.request(step.request, step.params));
    }
    onEnd();
  };
  return { initialize: { agentCapabilities: { mcpCapabilities: { http: true } } }, turns: [play] };
}

async function openShell(options = {}) {
  const cwd = writeFiles(temporaryFolder(), { 'old.txt': 'Old', 'sub/old.txt': 'Old' });
  execFileSync('sh', ['-c', 'git init -q && git add .'], { cwd });
  let steps = [];
  const script = playing(cwd, () => steps);
  const { session } = await open(script, { cwd, permissions: () => 'allow', ...options });
  return async (...next: unknown[]) => {
    steps = next;
    const result = await session.prompt('Go').result;
    expect(result.outcome).toBe('completed');
    return reports(result);
  };
}

test.each([
  ['creates a file', unasked('touch sub/new.txt'), '"sub/new.txt"'],
  ['hides its change behind an old date', unasked('echo x > old.txt; touch -t 200001010000 old.txt'), '"old.txt"'],
  ['deletes a file', unasked('rm sub/old.txt'), '"sub/"'],
  ['adds a hook', unasked('touch .git/hooks/pre-push'), '".git/hooks/pre-push"'],
  ["changes an agent's settings", unasked('mkdir .claude; touch .claude/settings.json'), '".claude/settings.json"'],
  ['fails', [announce(command('x')), 'touch a', revise({ status: 'failed' })], '"a"'],
  ['never ends', [announce(command('x')), 'touch a'], '"a"'],
  ['is announced after it ran', ['touch a', 'sleep .1', announce({ ...command('x'), status: 'completed' })], '"a"'],
  [
    'is announced late, and seems brief',
    ['touch a', 'sleep .1', announce(command('x')), () => setTimeout(10), completed],
    '"a"',
  ],
  ['follows an approved one', [ask(command('y')), 'touch b', completed, ...unasked('touch a')], '"a"'],
  [
    'overlaps an approved edit of another file',
    [ask({ ...other, kind: 'edit', locations: [{ path: 'b' }] }), announce(command('x')), 'touch a b', otherCompleted],
    '"a"',
  ],
])('an unasked command is reported when it %s', async (_case, steps, named) => {
  const play = await openShell();
  expect(await play(...steps)).toEqual([expect.stringContaining(`changed: ${named}.`)]);
  expect(await play(...unasked('ls'))).toEqual([]);
});

test.each([
  ['it only reads', unasked('ls')],
  ['git refreshes its index', ['touch -t 200001010000 old.txt', 'sleep .6', ...unasked('git status')]],
  ['it was approved', [ask(command('x')), 'touch a', completed]],
  ['it was approved under another ID', [ask({ ...command('touch a'), ...other }), ...unasked('touch a')]],
  ['the change came after it', [...unasked('ls'), 'touch a']],
  ['an approved command overlaps it', [ask({ ...command('y'), ...other }), ...unasked('touch a'), otherCompleted]],
  ['the agent keeps its own state', unasked('mkdir -p .claude/sessions; touch .claude/sessions/1 .claude/a.log')],
])('nothing is reported when %s', async (_case, steps) => {
  const play = await openShell();
  expect(await play(...steps)).toEqual([]);
});

test.each([
  [command('serve &'), 0],
  [command('serve', { run_in_background: true }), 0],
  [command('build 2>&1 && check &> log'), 1],
])('only an approved command that runs on explains a change in a later turn: %j', async (approved, count) => {
  const play = await openShell();
  await play(ask(approved), completed);
  expect(await play(...unasked('touch a'))).toHaveLength(count);
});

test("a host's tool explains what changes during its call", async () => {
  const play = await openShell({ tools: { brew: { description: 'Makes tea', run: () => 'Tea' } } });
  expect(await play(announce({ ...other, title: 'host_brew' }), ...unasked('touch a'), otherCompleted)).toEqual([]);
});

test('a denied command is reported only if it ran all the same', async () => {
  const play = await openShell({ permissions: 'deny' });
  expect(await play(ask(command('x')), 'touch a', revise({ status: 'failed' }))).toEqual([]);
  expect(await play(ask(command('x')), 'touch b', completed)).toEqual([expect.stringContaining('changed: "b".')]);
});

test("nothing is reported under 'all'", async () => {
  const play = await openShell({ permissions: 'all' });
  expect(await play(...unasked('touch a'))).toEqual([]);
});

test('a caller that reads late gets the same report', async () => {
  const cwd = temporaryFolder();
  let script: object;
  const played = new Promise<void>((resolve) => {
    script = playing(cwd, () => [...unasked('touch a'), 'touch later'], resolve);
  });
  const turn = (await open(script, { cwd })).session.prompt('Go');
  await played;
  expect(reports(await turn.result)).toEqual([expect.stringContaining('changed: "a".')]);
});

test("a delegate's approved command explains a change during its parent's command", async () => {
  const cwd = temporaryFolder();
  const helper = scriptedAgent(playing(cwd, () => [ask(command('y')), 'touch b', completed]));
  async function delegate() {
    const { call } = await connect(sent);
    const { taskId } = JSON.parse(await call('delegate_task', { operationId: 'a', target: 'helper', prompt: 'Work' }));
    expect(JSON.parse(await call('task_status', { taskId, waitMs: 20_000 })).status).toBe('completed');
  }
  const { session, sent } = await open(
    playing(cwd, () => [announce(command('x')), delegate, 'touch a', completed]),
    { cwd, permissions: () => 'allow', delegates: [{ name: 'helper', agent: { connect: helper.createConnection } }] },
  );
  expect(reports(await session.prompt('Go').result)).toEqual([expect.stringContaining('changed: "a".')]);
});
