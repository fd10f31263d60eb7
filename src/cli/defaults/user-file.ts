import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';
import { Command, type Option } from 'commander';
import { findKnownAgent } from '../../agents/index.js';
import { messageOf } from '../../support/errors.js';
import { isRecord } from '../../support/options.js';
import { quote } from '../../support/text.js';
import { addRunCommand } from '../commands/run.js';
import { collect } from '../flag-values.js';
import { badFile, type InputFile, readText } from '../input/files.js';
import { DEFAULT_KEYS, pick, type UserDefaults, type Values } from './keys.js';
import { defaultsFile, parseSettings, warnOfIgnored } from './settings-text.js';

const AGENT_KEYS = ['command', 'like', 'env', 'model', 'config', 'signInMethod'];
/** These grant nothing, so a path such as `.env` may mean the one in each workspace. */
const WORKSPACE_PATH_FLAGS: readonly unknown[] = ['--hide', '--isolate-exclude'];

/** Each value is checked by the parser of its flag, so the two cannot disagree. */
export async function readUserFile(path: string): Promise<UserDefaults> {
  const file = defaultsFile(path);
  const { agents = {}, ...settings } = parseSettings(await readText(file), file);
  const program = new Command();
  addRunCommand(program);
  const options = program.commands.flatMap((command) => command.options);

  function read(given: Values, keys: readonly string[], prefix = ''): Values {
    const unknown = Object.keys(given).filter((key) => !keys.includes(key));
    warnOfIgnored(
      unknown.map((key) => prefix + key),
      file,
      `the keys are ${keys.join(', ')}`,
    );
    const entries = options.map((option) => {
      const key = option.attributeName();
      try {
        return [key, keys.includes(key) ? parseValue(option, given[key], file) : undefined];
      } catch (error) {
        throw badFile(file, `${quote(prefix + key)} is wrong. ${messageOf(error).replace(/\.$/, '')}`);
      }
    });
    return pick(Object.fromEntries(entries), () => true);
  }

  function readAgent([name, given]: [string, unknown]): [string, Values] {
    if (!isRecord(given))
      throw badFile(file, `the agent ${quote(name)} must be an object, such as { "command": "PROGRAM ARGS" }`);
    if (given.command !== undefined && findKnownAgent(name))
      throw badFile(file, `${quote(name)} is a known agent. Give yours another name, and add "like": ${quote(name)}`);
    return [name, read(given, AGENT_KEYS, `agents.${name}.`)];
  }

  if (!isRecord(agents)) throw badFile(file, '"agents" must be an object, with a key for each name');
  return { source: path, values: read(settings, DEFAULT_KEYS), agents: new Map(Object.entries(agents).map(readAgent)) };
}

function parseValue(option: Option, value: unknown, file: InputFile): unknown {
  if (value === undefined || value === null) return undefined;
  if (option.isBoolean()) {
    if (typeof value !== 'boolean') throw new Error('Expected true or false, with no quotes');
    return value || undefined;
  }
  const takesPairs = option.long === '--config' || option.long === '--env';
  const items = takesPairs && isRecord(value) ? Object.entries(value).map(pairOf) : [value].flat();
  if (Array.isArray(value) && !takesPairs && option.parseArg !== collect) throw new Error('Expected one value');
  return items.reduce<unknown>((earlier, item) => {
    if ((typeof item !== 'string' && typeof item !== 'number') || item === '') throw new Error('Expected text');
    const isInWorkspace = WORKSPACE_PATH_FLAGS.includes(option.long) && !/^~(\/|$)/.test(String(item));
    const isPath = /<(file|folder|path)>/.test(option.flags) && !isInWorkspace;
    const text = isPath ? locate(String(item), file) : String(item);
    return option.parseArg ? option.parseArg(text, earlier) : text;
  }, undefined);
}

function pairOf([key, value]: [string, unknown]): string {
  if (typeof value === 'object') throw new Error(`Expected text for ${quote(key)}`);
  return `${key}=${value}`;
}

/** Starts from the file's own folder. From the working folder, a checkout could supply the file that is named. */
function locate(path: string, file: InputFile): string {
  return resolve(dirname(file.path), path.replace(/^~(?=\/|$)/, homedir));
}
