import { join } from 'node:path';
import { expect, test } from 'vitest';
import { recipes, type Step, startLab, writeFiles } from './lab/index.js';
import { openTerminal } from './lab/terminal.js';
import { lastRequest } from './scenarios/harness.js';

const NOTES = 'one\nthe old word\nthree\nfour\n';
const DRAFT = 'a draft that is long enough to need a second row in a narrow terminal';
const count = (text: string, part: string) => text.split(part).length - 1;

test.concurrent.each(['claude', 'codex', 'opencode'] as const)(
  'a chat with %s goes through --ask, /undo, a resize, a restart and /apply',
  async (agent) => {
    await using lab = await startLab(agent);
    writeFiles(lab.cwd, { 'notes.txt': NOTES });
    await using chat = await openTerminal(
      lab,
      'chat',
      '--agent',
      agent,
      '--isolate',
      '--permissions',
      'edits',
      '--ask',
    );
    async function send(text: string, expected: RegExp, ...steps: Step[]) {
      await chat.see(/\n›$/);
      lab.script(...steps);
      await chat.type(text);
      await chat.press('Enter');
      await chat.see(expected);
    }
    await chat.see(/\n›$/);
    const copy = /private copy: (\S+)/.exec(await chat.look())[1];
    const [from, to] = agent === 'codex' ? ['the old word', 'the new word'] : ['old', 'new'];
    const { name, input } = recipes[agent].replace(join(copy, 'notes.txt'), from, to);
    const edit: Step[] = [{ read: join(copy, 'notes.txt') }, { call: name, input }];
    const change = '│ @@ line 1\n  │  one\n  │ -the old word\n  │ +the new word\n  │  three\n';

    // The preset approves the edit, which is shown all the same. The command is the person's to decide.
    await send('Mend the notes', /◆ +Allow this\?/, ...edit, { run: 'touch ran.txt' }, { say: 'Mended.' });
    await chat.press('Up', 'Enter');
    await chat.see(/2 files changed on disk/);
    const seen = await chat.look();
    // OpenCode counts only the turn's last call of the model.
    expect(/at least \d+ tokens in/.test(seen)).toBe(agent === 'opencode');
    expect([change, 'Allow this?', 'Mended.'].map((part) => count(seen, part))).toEqual([1, 1, 1]);

    await send('/undo', /◆ +Undo the changes to 2 files\?/);
    await chat.press('y');
    await chat.see(/Undone: 2 files changed\.\n›$/);

    await chat.type(DRAFT);
    await chat.see(/narrow terminal$/);
    await chat.resize(60);
    await chat.type('!');
    await chat.see(/Undone: 2 files changed\.\n› a draft[^›]*terminal!$/);
    await chat.press('C-c');
    await chat.resize(100);

    await send('/permissions ask', /The policy is ask/);
    await send('Once more', /◆ +Allow this\?/, ...edit, { run: 'touch denied.txt' }, { say: 'Again.' });
    expect((await chat.look()).split('Once more')[1].split('asks to edit')[1].match(/new\b/g)).toHaveLength(1);
    await chat.press('Up', 'Enter');
    await chat.see(/touch denied.*◆ +Allow this\?/s);
    await chat.press('Enter');
    await chat.see(/- touch denied.txt \(denied\).*1 file changed on disk/s);

    await send('/permissions read-only', /◆ +Change the policy\?/);
    await chat.press('y');
    await chat.see(/The policy is read-only/);
    await send('Still there?', /Still here\./, { say: 'Still here.' });
    expect(lastRequest(lab)).toContain('Mend the notes');
    await send('/status', /Policy +read-only.*Private copy.*3 turns/s);

    expect(lab.files()).toEqual({ 'notes.txt': NOTES });
    await send('/apply', /◆ +Apply these changes/);
    await chat.press('y');
    await send('/exit', /Exit code 0/);
    expect(lab.files()).toEqual({ 'notes.txt': NOTES.replace('old', 'new') });
    expect(await chat.look()).not.toMatch(/No newline|\(failed\)|\$ bash/);
  },
);
