import { expect } from 'vitest';
import { type AgentName, type Lab, recipes, startLab, writeFiles } from '../lab/index.js';
import { canAsk, DONE, lastRequest, NEVER_ASKS, offeredTools, open, play, scenario } from './harness.js';

const cells = [{ id: 'a', cell_type: 'code', source: ['1'], metadata: {}, outputs: [], execution_count: null }];
const FILES = {
  'notes.txt': 'The kettle is on.\n',
  'book.ipynb': { nbformat: 4, nbformat_minor: 5, metadata: {}, cells },
};

export function toolListScenario(agent: AgentName) {
  scenario(agent, 'Every tool is classified, and those that act ask', async () => {
    if (!canAsk(agent)) return NEVER_ASKS;
    const { harmless, guarded, asks } = recipes[agent].tools;
    await using lab = await startLab(agent);
    writeFiles(lab.cwd, FILES);
    const before = lab.files();
    await using session = await open(lab, { permissions: () => 'deny' });

    // Some agents edit only a file that they have read.
    await play(lab, session, [...Object.keys(FILES).map((read) => ({ read })), DONE]);
    const offered = [...offeredTools(lab), ...deferredTools(lab)];
    expect(offered.sort()).toEqual([...harmless, ...guarded, ...Object.keys(asks)].sort());

    for (const [call, input] of Object.entries(asks)) {
      const load = agent === 'claude' ? [{ call: 'ToolSearch', input: { query: `select:${call}` } }] : [];
      const { denials } = await play(lab, session, [...load, { call, input: input(lab) }, DONE]);
      expect.soft(denials, call).toHaveLength(1);
    }
    expect(lab.files()).toEqual(before);
    expect(lab.git('branch', '--format=%(refname:short)')).toBe('main\n');
  });
}

/** Claude and Codex only name some tools, in a list inside a message, until the model searches for them. */
function deferredTools(lab: Lab): string[] {
  const list = /(?:following deferred tools.*?calling them|Deferred tool namespaces):\\n(.*?)\\n(?:\\n|<)/.exec(
    lastRequest(lab),
  );
  return list?.[1].split('\\n').map((line) => /\w+/.exec(line)[0]) ?? [];
}
