import { isRecord } from '../../support/options.js';

const TEXT_FIELDS = ['output', 'aggregated_output', 'result', 'stdout', 'content', 'stderr', 'error'];
const EXIT_FIELDS = ['exit_code', 'exitCode', 'exit'];

export interface CommandResult {
  readonly text: string;
  readonly exitCode: number | undefined;
  readonly failed: boolean;
}

/** Reads how a command ended from `rawOutput`, by the names that agents commonly use. A list holds several commands. */
export function readCommandResult(rawOutput: unknown): CommandResult {
  const results = [rawOutput].flat().map((result) => (isRecord(result) ? result : { output: result }));
  const exitCodes = results
    .flatMap((result) => [result, ...[result.metadata, result.contents].flat().filter(isRecord)])
    .flatMap((fields) => EXIT_FIELDS.map((name) => fields[name]))
    .filter((code): code is number => Number.isInteger(code));
  const texts = results.flatMap((result) => [...new Set(TEXT_FIELDS.map((name) => result[name]))]);
  return {
    text: texts
      .filter((text): text is string => typeof text === 'string' && text !== '')
      .map((text, index, all) => (index === all.length - 1 || text.endsWith('\n') ? text : `${text}\n`))
      .join(''),
    exitCode: exitCodes.find((code) => code !== 0) ?? exitCodes[0],
    failed: results.some(({ success }) => success === false),
  };
}
