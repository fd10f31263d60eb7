import * as z from 'zod';
import { containedPath } from './contained-path.js';

/** One way to install an agent. `args` and `env` are what it must be started with. */
export type AcpDistribution = BinaryDistribution | PackageDistribution;

interface Invocation {
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
}

export interface BinaryDistribution extends Invocation {
  readonly kind: 'binary';
  readonly target: string;
  /** An absolute URL. */
  readonly archive: string;
  readonly format: 'tar' | 'tar.gz' | 'tar.bz2' | 'zip' | 'raw';
  /** The archive's checksum, in hexadecimal. */
  readonly sha256?: string;
  /** A path inside the archive, with forward slashes. */
  readonly executable: string;
}

export interface PackageDistribution extends Invocation {
  readonly kind: 'npx' | 'uvx';
  /** The name, without a version. */
  readonly package: string;
  readonly version: string;
}

const argument = z
  .string()
  .max(8192)
  .refine((value) => !value.includes('\0'), 'A NUL character cannot be passed to a program');

const invocation = {
  args: z.array(argument).max(256).default([]),
  env: z.record(z.string().regex(/^[^=\0]{1,256}$/), argument).default({}),
};

export const relativePath = z
  .string()
  .max(1024)
  .refine((path) => path !== '.' && containedPath(path) === path, "Expected a path inside the agent's folder");

// npm and uv would also accept a URL, path, range or option as a package. These patterns allow none of those.
const NPM_NAME = /^(@[a-z0-9][\w.-]*\/)?[a-z0-9][\w.-]*$/i;
const NPM_VERSION = /^\d+\.\d+\.\d+(-[a-z0-9.-]+)?(\+[a-z0-9.-]+)?$/i;
const PYTHON_NAME = /^[a-z0-9][\w.-]*(\[[\w.,-]+\])?$/i;
const PYTHON_VERSION = /^\d[a-z0-9.!+-]*$/i;

function packageSchema<Kind extends string>(kind: Kind, name: RegExp, version: RegExp) {
  return z.object({
    kind: z.literal(kind),
    package: z.string().max(214).regex(name, 'Expected the name of a package'),
    version: z
      .string()
      .max(128)
      .regex(version, 'Expected one exact version')
      .refine((value) => !/\.(tgz|tar|gz|zip|whl)$/i.test(value), 'Expected a version, not a file'),
    ...invocation,
  });
}

/** A distribution in our own form. The order of its fields is part of a plan's digest. */
export const distributionSchema = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('binary'),
    target: z.string().regex(/^[\w.-]{1,64}$/),
    archive: z.url({ protocol: /^(https?|file)$/ }).max(8192),
    format: z.enum(['tar', 'tar.gz', 'tar.bz2', 'zip', 'raw']),
    sha256: z
      .string()
      .regex(/^[0-9a-f]{64}$/, 'Expected 64 hexadecimal digits')
      .optional(),
    executable: relativePath,
    ...invocation,
  }),
  packageSchema('npx', NPM_NAME, NPM_VERSION),
  packageSchema('uvx', PYTHON_NAME, PYTHON_VERSION),
]);
