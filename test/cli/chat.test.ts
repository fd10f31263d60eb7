import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import xterm from '@xterm/headless';
import { describe, expect, test } from 'vitest';
import { agentFrom, writeFiles } from '../session/helpers.js';
import { agentFlags, commandLine, KEYS, machine } from './command.js';

const { enter, down, ctrlC, ctrlD } = KEYS;

/** A chat in a pseudo-terminal, and what a person would see there, with what has scrolled away. */
function openChat(user, cols: number, ...flags: string[]) {
  const pty = user.shellInTerminal(`stty cols ${cols} rows 24; exec ${commandLine('chat', ...flags)}`);
  const terminal = new xterm.Terminal({ cols, rows: 24, allowProposedApi: true });
  let fed = 0;
  async function look(): Promise<string> {
    const fresh = pty.raw().slice(fed);
    fed += fresh.length;
    await new Promise<void>((resolve) => terminal.write(fresh, resolve));
    const { active } = terminal.buffer;
    const rows = Array.from({ length: active.length }, (_, row) => active.getLine(row).translateToString().trimEnd());
    return rows.join('\n').trimEnd();
  }
  async function see(expected: string | RegExp, keys = ''): Promise<void> {
    await expect.poll(look, { interval: 20 }).toMatch(expected);
    pty.press(keys);
  }
  return { ...pty, look, see };
}

const MARKDOWN = `# Findings

The **cache** in \`sum.js\` is never cleared, so every later call gets the first answer that was computed. &#27;[2J \x1b[31m

1. Read [the notes](http://127.0.0.1/notes)
   - nested
2. Fix it

\`\`\`js
const a = 1;

const b = a * 2 * 3;
\`\`\`

| File | Why it matters |
| - | - |
| sum.js | It holds the cache that every other module of the project reads |

Still **writing** this`;

describe.each([60, 120])('at %i columns', (cols) => {
  test('Markdown streams, the plan changes in place, and typing steers the turn or is queued', async () => {
    const agent = agentFrom((markdown) => {
      let onSteer: (text: string) => void;
      async function first(turn) {
        const steered = new Promise((resolve) => {
          onSteer = resolve;
        });
        await turn.plan([{ content: 'Look', status: 'in_progress' }]);
        for (const piece of markdown.match(/.{1,3}/gs)) await turn.say(piece);
        const text = await steered;
        await turn.plan([{ content: 'Look', status: 'completed' }]);
        await turn.say(` and heard ${text}`);
      }
      const steer = ({ params }) => {
        onSteer(params.prompt[0].text);
        return { outcome: 'injected' };
      };
      return {
        initialize: { _meta: { steering: { supported: true } } },
        handlers: { '_session/steering': steer },
        turns: [first, [{ say: 'Busy' }, { hang: 'until-cancel' }]],
      };
    }, MARKDOWN);
    const chat = openChat(machine(), cols, ...agentFlags(agent));
    await chat.see(/›$/, `Go${enter}`);
    await chat.see(/Still writing this\nPlan 0\/1\n {2}◐ Look\n.*\n»$/, `tabs${enter}`);
    await chat.see(/Plan 1\/1\n {2}● Look\n›$/, `Again${enter}`);
    await chat.see('Busy', `/later${enter}`);
    await chat.see(/Queued: \/later\n»$/, ctrlD);
    await chat.see(/Queued: \/exit\n»$/, ctrlC);
    await chat.see(/Not sent: \/later.*Canceled.\n›$/s, 'more');
    await chat.see(/› more$/);

    const seen = await chat.look();
    expect(seen).toContain('\nFindings\n\nThe cache in sum.js is never cleared');
    expect(seen).toContain(
      '\n\n1. Read the notes (http://127.0.0.1/notes)\n   • nested\n2. Fix it\n\n  const a = 1;\n\n  const b = a * 2 * 3;\n\n',
    );
    expect(seen).toContain(cols === 60 ? 'File: sum.js\nWhy it matters: It' : 'sum.js  It holds');
    expect(seen).toContain('» tabs (added to this turn)');
    expect(seen).toContain('heard tabs');
    expect(seen).toContain('\\u001b[31m');
    expect([seen.match(/Plan \d/g), seen.match(/Still writing/g).length]).toEqual([['Plan 1'], 1]);
    expect(chat.raw()).not.toContain('\x1b[2J');
  });

  test('typing never answers an approval, and a command is allowed for the session only as it was shown', async () => {
    const agent = agentFrom(() => {
      const options = [
        { optionId: 'always', name: 'Always', kind: 'allow_always' },
        { optionId: 'once', name: 'Allow', kind: 'allow_once' },
        { optionId: 'no', name: 'Deny', kind: 'reject_once' },
      ];
      async function first(turn) {
        const answers = [];
        for (const rawInput of [{}, {}, { cwd: '/' }, { command: 'npm test -u' }]) {
          const call = { toolCallId: `c${answers.length}`, title: 'Test', kind: 'execute' };
          const toolCall = { ...call, rawInput: { command: 'npm test', ...rawInput } };
          answers.push((await turn.request('session/request_permission', { toolCall, options })).outcome.optionId);
        }
        await turn.say(answers.join());
      }
      return { turns: [first, (turn) => turn.say(`Got ${turn.text}`)] };
    });
    const chat = openChat(machine(), cols, ...agentFlags(agent));
    await chat.see(/›$/, `Go${enter}`);
    await chat.see('for the session', 'ye');
    await chat.see(/A question is waiting.*\n» ye$/, `s${enter}`);
    await chat.see(/for the session\n[^»]*$/, down + enter);
    await chat.see(/cwd: \/\n.*● Deny/s, enter);
    await chat.see(/npm test -u\n.*● Deny/s, enter);
    await chat.see(/once,once,no,no.*› yes\n\nGot yes/s, ctrlD);
    expect(await chat.status).toBe(0);
  });

  test('a resumed chat shows its end, attaches a completed @path, and has /diff, /undo and /redo', async () => {
    const user = machine();
    writeFiles(user.cwd, { 'src/my sum.js': 'old\n', 'src/main.js': '' });
    writeFileSync(join(user.home, 'secret'), 'hidden');
    const agent = agentFrom(() => ({
      initialize: { agentCapabilities: { loadSession: true, promptCapabilities: { embeddedContext: true } } },
      handlers: {
        async 'session/load'(call) {
          for (let count = 1; count <= 9; count++) await call.tool({ title: `Step ${count}` });
          await call.say('Where we were.');
        },
      },
      turns: [
        async (turn) => {
          process.getBuiltinModule('fs').writeFileSync('src/my sum.js', 'new\x1b[2J\n');
          await turn.tool({ title: `Read ${turn.cwd}/src/main.js`, kind: 'read' });
          await turn.say(`Files: ${JSON.stringify(turn.params.prompt.flatMap((part) => part.resource?.text ?? []))}`);
        },
      ],
    }));
    const chat = openChat(user, cols, ...agentFlags(agent), '--resume', 'old');
    await chat.see(/4 earlier, not shown\n✓ Step 5.*Where we were.\n\n›$/s, 'Fix @s\t');
    await chat.see(/@src\/$/, 'm\t');
    await chat.see(/main.js +my\\ sum.js\n› Fix @src\/m$/, 'y\t');
    await chat.see(/@src\/my\\ sum.js$/, `@${user.home}/secret (@gone.txt) @ann${enter}`);
    await chat.see(/No such file, so not attached: @gone.txt\n/);
    await chat.see(/✓ Read src\/main.js.*Files: \["old\\n"\].*1 file changed on disk.*›$/s, `/diff${enter}`);
    await chat.see(/modified src\/my sum.js.*│ -old\n {2}│ \+new\\u001b\[2J/s, `/undo${enter}`);
    await chat.see(/will change.*│ \+old.*Undo the changes to 1 file\?/s, 'y');
    await chat.see(/Undone: 1 file changed.*›$/s, `/redo${enter}`);
    await chat.see(/Redo the changes to 1 file\?/, 'n');
    await chat.see(/Nothing was changed.*›$/s, ctrlD);
    expect(readFileSync(join(user.cwd, 'src/my sum.js'), 'utf8')).toBe('old\n');
    expect(await chat.status).toBe(0);
  });
});

test.each([
  ['in the home folder', 'cd &&', 'whole home folder'],
  ['without git', 'PATH=/nowhere', 'git'],
])('%s a turn works, and /diff says why it is off', async (_case, prefix, cause) => {
  const chat = machine().shellInTerminal(`${prefix} ${commandLine('chat', ...agentFlags([{ say: 'Done.' }]))}`);
  await chat.after('›', `Go${enter}`);
  await chat.after('Done.', `/diff${enter}`);
  await chat.after('/diff is off.');
  await chat.after(cause, ctrlD);
  expect(await chat.status).toBe(0);
});
