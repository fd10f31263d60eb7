import * as z from 'zod';
import { containedPath } from '../../installations/contained-path.js';
import { type AcpDistribution, distributionSchema } from '../../installations/distribution.js';
import { identity } from '../../installations/plan.js';
import { describeIssues, isRecord } from '../../support/options.js';

/** One agent at one version. Its text is the publisher's: escape it before you show it. */
export interface AcpRegistryEntry {
  readonly id: string;
  readonly version: string;
  readonly name: string;
  readonly description: string;
  readonly authors: readonly string[];
  readonly license?: string;
  readonly repository?: string;
  readonly website?: string;
  readonly icon?: string;
  readonly distributions: readonly AcpDistribution[];
}

const MAX_PLATFORMS = 64;
const displayText = z.string().optional().catch(undefined);
const entrySchema = z.object({
  ...identity,
  name: z.string().min(1).max(256),
  description: z.string().catch(''),
  authors: z.array(z.string()).max(256).catch([]),
  license: displayText,
  repository: displayText,
  website: displayText,
  icon: displayText,
  distribution: z.object({
    binary: z
      .record(z.string(), z.unknown())
      .refine((platforms) => Object.keys(platforms).length <= MAX_PLATFORMS, `More than ${MAX_PLATFORMS} platforms`)
      .nullish(),
    npx: z.unknown().optional(),
    uvx: z.unknown().optional(),
  }),
});

/** Reads one published entry. A bad distribution is reported and left out; a bad entry returns `undefined`. */
export function readEntry(
  value: unknown,
  source: URL | undefined,
  report: (message: string) => void,
): AcpRegistryEntry | undefined {
  const parsed = entrySchema.safeParse(value);
  if (!parsed.success) return void report(describeIssues(parsed.error.issues));

  const { distribution, ...entry } = parsed.data;
  const distributions: AcpDistribution[] = [];
  function add(label: string, published: unknown, translate: (fields: Fields) => object | string): void {
    if (published === undefined || published === null) return;
    const translated = isRecord(published) ? translate(published) : 'Expected an object';
    const result = typeof translated === 'string' ? translated : distributionSchema.safeParse(translated);
    if (typeof result === 'string') report(`${label}: ${result}`);
    else if (result.success) distributions.push(result.data);
    else report(`${label}: ${describeIssues(result.error.issues)}`);
  }

  for (const [target, binary] of Object.entries(distribution.binary ?? {})) {
    add(`binary ${target}`, binary, (fields) => translateBinary(fields, target, source));
  }
  for (const kind of ['npx', 'uvx'] as const) {
    add(kind, distribution[kind], (fields) => translatePackage(fields, kind, entry.version));
  }
  return { ...entry, distributions };
}

type Fields = Record<string, unknown>;

const FORMATS = [
  [/\.(tar\.gz|tgz)$/i, 'tar.gz'],
  [/\.(tar\.bz2|tbz2?)$/i, 'tar.bz2'],
  [/\.tar$/i, 'tar'],
  [/\.zip$/i, 'zip'],
] as const;
const OTHER_PACKAGING = /\.(xz|txz|zst|gz|bz2|7z|rar|dmg|pkg|deb|rpm|msi)$/i;

function translateBinary(fields: Fields, target: string, source: URL | undefined): object | string {
  const { archive, cmd, sha256, args, env } = fields;
  if (typeof archive !== 'string' || !URL.canParse(archive, source?.href)) return 'archive: Expected a URL';
  if (typeof cmd !== 'string' || cmd.length > 1024) return 'cmd: Expected a path';

  const url = new URL(archive, source);
  if (url.protocol === 'file:' && source?.protocol !== 'file:') return 'archive: Only a local catalog may name a file';
  const format = FORMATS.find(([ending]) => ending.test(url.pathname))?.[1] ?? 'raw';
  if (format === 'raw' && OTHER_PACKAGING.test(url.pathname)) return 'archive: Expected tar, tar.gz, tar.bz2 or zip';

  return {
    kind: 'binary',
    target,
    archive: url.href,
    format,
    sha256: typeof sha256 === 'string' ? sha256.toLowerCase() : (sha256 ?? undefined),
    executable: containedPath(cmd.replaceAll('\\', '/')) ?? '..',
    args: args ?? undefined,
    env: env ?? undefined,
  };
}

function translatePackage(
  { package: specifier, args, env }: Fields,
  kind: string,
  entryVersion: string,
): object | string {
  if (typeof specifier !== 'string') return 'package: Expected a string';
  // A package with no version would install the latest, so it is pinned to the entry's version.
  const [, name = specifier, version = entryVersion] = /^(@?[^@=]+)(?:@|==)(.*)$/.exec(specifier) ?? [];
  return { kind, package: name, version, args: args ?? undefined, env: env ?? undefined };
}
