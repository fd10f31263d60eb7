import { quote } from '../support/text.js';
import { usageError } from './failures.js';

const NAMED = /^([A-Za-z_][\w.-]*)(?:=(.*))?$/s;

/** Reads each `--env NAME[=VALUE]`. A mistaken one may be a secret, so an error repeats only what is plainly a name. */
export function readNamedVariables(given: readonly string[] | undefined): Record<string, string> | undefined {
  const variables = given?.map((text, index) => {
    const [, name, value = name && process.env[name]] = NAMED.exec(text) ?? [];
    if (name !== undefined && typeof value === 'string') return [name, value] as const;
    const which = /^[A-Z_][A-Z\d]*(_[A-Z\d]+)*$/.test(text) ? quote(text) : `number ${index + 1}`;
    throw usageError(`--env ${which} names no variable that is set here. Export it, or give NAME=VALUE.`);
  });
  return variables && Object.fromEntries(variables);
}

/** For a command that we suggest, with no value. */
export function repeatNamedVariables(given: readonly string[] = []): string[] {
  return given.map((text) => `--env ${text.replace(/=.*/s, '=…')}`);
}
