import { expect, test } from 'vitest';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { agentFrom, open, writeFiles } from './helpers.js';

const DENYING = '---\ndescription: Note: careful\npermission:\n  # No edits.\n\n  edit: deny\nmode: primary\n---\nHi\n';

/** The rules for edits that the agent is started with. */
async function editRules(like: string, files: Record<string, string>): Promise<unknown> {
  const agent = agentFrom(() => {
    const [[value, { description, permission }]] = Object.entries(
      JSON.parse(process.env.OPENCODE_CONFIG_CONTENT ?? process.env.KILO_CONFIG_CONTENT).agent,
    );
    const currentValue = process.env.KILO_CONFIG_CONTENT ? 'code' : value;
    const options = [{ value: currentValue, name: value, description }];
    return {
      configOptions: [{ id: 'mode', name: 'Mode', type: 'select', currentValue, options }],
      turns: [[{ say: JSON.stringify(permission['edit *'] ?? {}) }]],
    };
  });
  const { session } = await open(agent, { like, cwd: writeFiles(temporaryFolder(), files) });
  return JSON.parse((await session.prompt('Go').result).text);
}

test.each([
  ['opencode', { '.opencode/agent/build.md': DENYING }],
  ['opencode', { '.opencode/modes/build.md': `\uFEFF${DENYING.replaceAll('\n', '\r\n')}` }],
  ['opencode', { '.opencode/agents/build.md': '---\ntools: { write: false }\n---' }],
  [
    'opencode',
    {
      '.opencode/agents/build.md': DENYING,
      '.opencode/opencode.json': '{ "agent": { "build": { "permission": { "edit": "allow" } } } }',
    },
  ],
  ['kilo', { '.kilo/agents/code.md': DENYING }],
])("%s keeps a denial in its default agent's Markdown file (%#)", async (like, files) => {
  expect(await editRules(like, files)).toEqual({ '*': 'deny' });
});

test('rules that cannot be read are refused, with the name of their file', async () => {
  const files = { '.opencode/agent/build.md': '---\npermission: { edit\n---\n' };
  await expect(editRules('opencode', files)).rejects.toThrow('build.md');
});
