import { readFileSync, writeFileSync } from 'node:fs';
import type { Reporter, TestModule } from 'vitest/node';
import { findKnownAgent } from '../../src/agents/known-agents.js';
import { type AgentName, recipes } from './lab/recipes/index.js';
import { isShortRun } from './lab/short-run.js';

declare module 'vitest' {
  interface TaskMeta {
    /** What this test shows, if it passes. */
    cell?: { agent: AgentName; row: string; text: string };
  }
}

const page = new URL('../../docs/agents.md', import.meta.url);
const agents = Object.keys(recipes) as AgentName[];

/** After a full run that passed, holds the table in docs/agents.md to what the tests showed. */
export const tableReporter: Reporter = {
  onTestRunEnd(modules) {
    const table = isShortRun ? undefined : renderTable(modules);
    if (!table) return;

    const before = readFileSync(page, 'utf8');
    const after = before.replace(/(?<=<!-- table:start -->\n).*(?=<!-- table:end -->)/s, () => table);
    if (after === before && before.includes(table)) return;
    writeFileSync(page, after);
    console.error('The table in docs/agents.md was out of date. It has been rewritten: review and commit it.');
    process.exitCode = 1;
  },
};

function renderTable(modules: readonly TestModule[]) {
  const tests = modules.flatMap((module) => [...module.children.allTests()]);
  if (tests.some((test) => test.result().state !== 'passed')) return undefined;
  const cells = tests.flatMap((test) => test.meta().cell ?? []);
  if (!agents.every((agent) => cells.some((cell) => cell.agent === agent))) return undefined;

  const textOf = (row: string, agent: AgentName) =>
    cells.find((cell) => cell.row === row && cell.agent === agent)?.text;
  const rows = [...new Set(cells.map(({ row }) => row))].map((name) => ({
    name,
    groups: groupAgents((agent) => textOf(name, agent) ?? 'not tested'),
  }));
  const passedByAll = rows.filter(({ groups }) => groups.length === 1 && groups[0].text === 'yes');
  const others = rows.filter((row) => !passedByAll.includes(row));

  return [
    alignedTable([['Agent', 'Tested version', 'Oldest trusted version'], ...agents.map(versionsRow)]),
    'These work with every agent:\n',
    `${passedByAll.map(({ name }) => `- ${name}`).join('\n')}\n`,
    'In these, agents differ:',
    alignedTable([
      ['Scenario', 'Result', 'Agents with another result'],
      ...others.map(({ name, groups: [usual, ...rare] }) => [name, usual.text, rare.map(describeGroup).join(' ')]),
    ]),
  ]
    .join('\n')
    .replace(/\n{3,}/g, '\n\n');
}

interface Group {
  text: string;
  members: AgentName[];
}

/** The agents that share each result, the largest group first. */
function groupAgents(textOf: (agent: AgentName) => string): Group[] {
  return [...new Set(agents.map(textOf))]
    .map((text) => ({ text, members: agents.filter((agent) => textOf(agent) === text) }))
    .sort((a, b) => b.members.length - a.members.length);
}

function describeGroup({ text, members }: Group): string {
  return `**${members.join(', ')}:** ${text}.`;
}

function versionsRow(agent: AgentName): string[] {
  return [`\`${agent}\``, recipes[agent].packages.map(installedVersion).join(' with '), oldestVersion(agent)];
}

/** Lays the table out as the formatter would, so that neither undoes the other's work. */
function alignedTable([head, ...body]: string[][]) {
  const widths = head.map((_, column) => Math.max(...[head, ...body].map((cells) => cells[column].length)));
  const lines = [head, widths.map((width) => '-'.repeat(width)), ...body].map(
    (cells) => `| ${cells.map((cell, column) => cell.padEnd(widths[column])).join(' | ')} |`,
  );
  return `\n${lines.join('\n')}\n\n`;
}

function installedVersion(name: string): string {
  return JSON.parse(readFileSync(new URL(`node_modules/${name}/package.json`, import.meta.url), 'utf8')).version;
}

function oldestVersion(agent: AgentName): string {
  const { asking } = findKnownAgent(agent);
  return asking.kind === 'asks' ? asking.oldestVersion : 'never asks';
}
