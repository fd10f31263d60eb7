import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';

const asModule = (source) => `data:text/javascript,${encodeURIComponent(source)}`;
const hook = `export function resolve(name, context, next) {
  if (/^@(temporalio|modelcontextprotocol)\\//.test(name)) throw new Error('Not installed: ' + name);
  return next(name, context);
}`;

function importWithoutThem(entry) {
  const source = `(await import('node:module')).register(${JSON.stringify(asModule(hook))}); await import('${entry}');`;
  return spawnSync(process.execPath, ['--input-type=module', '-e', source], { encoding: 'utf8' });
}

test('the coordinator loads neither Temporal nor MCP', () => {
  expect(importWithoutThem('acp-host/orchestration').status).toBe(0);
  expect(importWithoutThem('acp-host/orchestration/temporal').stderr).toContain('Not installed: @temporalio/');
});
