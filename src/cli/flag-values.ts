import { InvalidArgumentError, Option } from 'commander';
import ms from 'ms';
import { screen } from './view/screen.js';
import { warning } from './view/style.js';

/** Parses a flag whose values add up. */
export function collect(value: string, earlier?: readonly string[] | false): string[] {
  // It is false after the flag's `--no-…` form.
  return [...(earlier || []), value];
}

/** Parses a flag that names the agent. Someone who gives two probably expects both to run. */
export function lastAgent(flag: string): (value: string, earlier: string | undefined) => string {
  return (value, earlier) => {
    if (earlier !== undefined && earlier !== value)
      screen.note(warning(`${flag} was given more than once, and only the last one is used.`));
    return value;
  };
}

/** Limits a flag to these lower-case words, however they are capitalised. */
export function oneOf(option: Option, words: readonly string[]): Option {
  return option.choices(words).argParser((value) => {
    if (words.includes(value.toLowerCase())) return value.toLowerCase();
    throw new InvalidArgumentError(`Allowed choices are ${words.join(', ')}.`);
  });
}

export function wholeNumberFrom(least: number): (text: string) => number {
  return (text) => {
    if (/^\d{1,15}$/.test(text.trim()) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`Expected a whole number of ${least} or more, in digits alone, such as 5000.`);
  };
}

export function notBlank(text: string): string {
  if (text.trim() !== '') return text;
  throw new InvalidArgumentError('It is empty.');
}

export function parseDuration(text: string): number {
  // `ms` would take a bare number for milliseconds, and people mean seconds.
  const duration = text.trim() === '' ? undefined : ms((/^[\d.]+$/.test(text) ? `${text}s` : text) as ms.StringValue);
  if (duration !== undefined && duration > 0) return duration;
  throw new InvalidArgumentError('Expected a duration such as 90s, 10m or 2h.');
}

export function listFormatOption(): Option {
  return oneOf(new Option('--format <format>', 'json prints one object a line'), ['text', 'json']).default('text');
}
