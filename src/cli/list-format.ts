import { Option } from 'commander';
import { oneOf } from './flag-values.js';

export function listFormatOption(): Option {
  return oneOf(new Option('--format <format>', 'json prints one object a line'), ['text', 'json']).default('text');
}
