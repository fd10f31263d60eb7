import { existsSync, readdirSync } from 'node:fs';
import { defineAgent, findKnownAgent } from 'acp-host/agents';
import { scriptedAgentCommand } from 'acp-host/testing';
import { expect, test } from 'vitest';
import { agentFrom, open } from './helpers.js';

const instructions = 'Keep diffs small.';
const advertising = (sessionCapabilities: object) => ({ initialize: { agentCapabilities: { sessionCapabilities } } });
const paramsOf = (sent, name: string) => sent.filter(({ method }) => method === name).map(({ params }) => params);
const carried = (sent) =>
  paramsOf(sent, 'session/prompt').map((params) => JSON.stringify(params).includes(instructions));
const codes = ({ warnings }) => warnings.map(({ code }) => code);

/** Answers with how it was started, and with the text of the files that OpenCode would read. */
const reporter = (script = {}) =>
  agentFrom((rest: object) => {
    const config = JSON.parse(process.env.OPENCODE_CONFIG_CONTENT ?? '{}');
    const read = (path) => (path[0] === '/' ? process.getBuiltinModule('fs').readFileSync(path, 'utf8') : path);
    const report = { args: process.argv.slice(2), config, texts: config.instructions?.map(read) };
    return { ...rest, turns: [[{ say: JSON.stringify(report) }]] };
  }, script);

test('the standard field carries them, also on a resume', async () => {
  const script = advertising({ systemPrompt: {}, resume: {} });
  const first = await open(script, { instructions });
  const second = await open(script, { instructions, resume: first.session.binding, cwd: first.cwd });
  const systemPrompt = { mode: 'append', content: [{ type: 'text', text: instructions }] };

  expect(paramsOf(first.sent, 'session/new')).toMatchObject([{ systemPrompt }]);
  expect(paramsOf(second.sent, 'session/resume')).toMatchObject([{ systemPrompt }]);
  expect(second.session.agent.features.instructions).toBe('system_prompt');
  expect(codes(await second.session.prompt('Go').result)).not.toContain('instructions_in_prompt');
  expect(carried(second.sent)).toEqual([false]);
});

test('with no route, they go with the first prompt that is really sent, and with a warning', async () => {
  const { session, sent } = await open({}, { instructions });
  expect(session.agent.features.instructions).toBe('first_prompt');
  expect(paramsOf(sent, 'session/new')[0]).not.toHaveProperty('systemPrompt');

  await expect(session.prompt('Bad', { attachments: ['missing'] }).result).rejects.toThrow();
  const canceled = await session.prompt('Never', { signal: AbortSignal.abort() }).result;
  await session.prompt('One').result;
  await session.prompt('Two').result;
  expect(codes(canceled)).toContain('instructions_in_prompt');
  expect(carried(sent)).toEqual([true, false]);
  expect(paramsOf(sent, 'session/prompt')[0].prompt.at(-1).text).toBe('One');
});

test('an agent that keeps its first system prompt gets other instructions in the prompt', async () => {
  const script = advertising({ systemPrompt: {}, resume: {} });
  async function carriedAfter(first: string | undefined) {
    const options = { like: 'claude', permissions: 'all' };
    const { session: earlier, cwd } = await open(script, { ...options, instructions: first });
    const { session, sent } = await open(script, { ...options, instructions, cwd, resume: earlier.binding });
    await session.prompt('Go').result;
    return carried(sent);
  }
  expect(await carriedAfter(instructions)).toEqual([false]);
  expect(await carriedAfter('Write at length.')).toEqual([true]);
  expect(await carriedAfter(undefined)).toEqual([true]);
});

test('a slash command stays whole, and a failed or canceled turn does not use them up', async () => {
  const { session, sent } = await open({ turns: [[], [{ fail: {} }], [{ stop: 'cancelled' }], []] }, { instructions });
  for (const text of ['/compact now', 'Fails', 'Stops', 'Works', 'Later']) await session.prompt(text).result;
  expect(carried(sent)).toEqual([false, true, true, true, false]);
});

test("Qwen's flag is joined with the user's own", async () => {
  const { command, args } = reporter();
  const agent = { command, args: [...args, '--append-system-prompt', 'Be kind.', '--debug'] };
  const { session, sent } = await open(agent, { like: 'qwen', permissions: 'all', instructions });
  expect(JSON.parse((await session.prompt('Go').result).text).args).toEqual([
    '--debug',
    `--append-system-prompt=Be kind.\n\n${instructions}\n`,
  ]);
  expect(carried(sent)).toEqual([false]);
});

test("an agent that has ACP's field as well as a route gets them once, in the field", async () => {
  const agent = reporter(advertising({ systemPrompt: {} }));
  const { session, sent } = await open(agent, { like: 'qwen', permissions: 'all', instructions });
  expect(JSON.parse((await session.prompt('Go').result).text).args).toEqual([]);
  expect(paramsOf(sent, 'session/new')).toMatchObject([{ systemPrompt: { mode: 'append' } }]);
});

test("OpenCode's file joins the user's own, and goes with the session", async () => {
  const agent = defineAgent({ ...findKnownAgent('opencode'), ...reporter() });
  const env = { OPENCODE_CONFIG_CONTENT: '{"instructions":["mine.md"],"model":"m"}' };
  const { session, cwd } = await open({}, { agent, env, permissions: 'all', instructions });
  const { config, texts } = JSON.parse((await session.prompt('Go').result).text);

  expect([config.model, texts]).toEqual(['m', ['mine.md', instructions]]);
  expect(readdirSync(cwd)).toEqual([]);
  await session.close();
  expect(existsSync(config.instructions[1])).toBe(false);
});

test.each([
  ['your own connection', {}, 'qwen', 'cannot carry arguments'],
  ['a wrapper', scriptedAgentCommand([]), 'opencode', 'may not hand on'],
])('a route that might not get through %s gives way to the prompt', async (_where, script, like, reason) => {
  const { session, sent } = await open(script, { like, permissions: 'all', instructions });
  expect((await session.prompt('Go').result).warnings).toContainEqual({
    code: 'instructions_in_prompt',
    message: expect.stringContaining(reason),
  });
  expect(carried(sent)).toEqual([true]);
});

test('a route must declare what it uses', async () => {
  const route = { needs: ['arguments'], apply: (text) => ({ env: { RULES: text } }) };
  const agent = defineAgent({ name: 'mine', command: process.execPath, instructions: route });
  await expect(open({}, { agent, instructions })).rejects.toThrow('uses variables');
});

test.each([' \n', 'a\0b', 'é'.repeat(51_201)])('empty, binary or oversized text is refused (%#)', async (text) => {
  await expect(open({}, { instructions: text })).rejects.toMatchObject({ code: 'invalid_options' });
});
