import { Option } from 'commander';

export function listFormatOption(): Option {
  return new Option('--format <format>', 'json prints one object a line').choices(['text', 'json']).default('text');
}
