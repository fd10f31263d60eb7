import * as z from 'zod';
import { LONGEST_INSTALL_MS } from '../../installations/layout.js';
import { callback, integerLimit } from '../../support/options.js';

/** What one installation may do. */
export interface AcpInstallOptions {
  /** Accepts an archive for which the catalog gives no checksum. That version is then held to the one that was seen. */
  readonly allowMissingChecksum?: boolean;
  /** Lets npm run install scripts, and uv build packages from source. Both run the publisher's code. */
  readonly allowScripts?: boolean;
  readonly allowInsecureHttp?: boolean;
  /** The environment of npm and uv, which are looked up on its PATH. Downloads use its proxy. Default `process.env`. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  readonly onProgress?: (progress: AcpInstallProgress) => void;
  readonly signal?: AbortSignal;
}

/** How far an installation is. `package` is npm or uv at work, and `record` is the hashing of the files. */
export interface AcpInstallProgress {
  readonly phase: 'download' | 'unpack' | 'package' | 'record';
  /** Of the archive, while it is downloaded or unpacked. */
  readonly doneBytes?: number;
  readonly totalBytes?: number;
}

/** The bounds on each installation. */
export interface AcpInstallationLimits {
  /** Default 1 GiB. */
  readonly maxDownloadBytes?: number;
  /** Default 4 GiB. */
  readonly maxInstalledBytes?: number;
  /** Files, folders and links. Default 200,000. */
  readonly maxEntries?: number;
  /** Default 5. */
  readonly maxRedirects?: number;
  /** How long a download may go without data. Default 60,000. */
  readonly stallTimeoutMs?: number;
  /** Default one hour. */
  readonly installTimeoutMs?: number;
}

export const limitsSchema = z.strictObject({
  maxDownloadBytes: integerLimit(1, 2 ** 40, 2 ** 30),
  maxInstalledBytes: integerLimit(1, 2 ** 40, 4 * 2 ** 30),
  maxEntries: integerLimit(1, 1_000_000, 200_000),
  maxRedirects: integerLimit(0, 20, 5),
  stallTimeoutMs: integerLimit(1, LONGEST_INSTALL_MS, 60_000),
  installTimeoutMs: integerLimit(1, LONGEST_INSTALL_MS, 3_600_000),
});

export const installOptionsSchema = z.strictObject({
  allowMissingChecksum: z.boolean().default(false),
  allowScripts: z.boolean().default(false),
  allowInsecureHttp: z.boolean().default(false),
  env: z.custom<AcpInstallOptions['env']>((value) => typeof value === 'object' && value !== null).optional(),
  onProgress: callback<(progress: AcpInstallProgress) => void>().optional(),
  signal: z.instanceof(AbortSignal).optional(),
});

export type Limits = z.output<typeof limitsSchema>;

/** One attempt at an installation. */
export interface Job extends z.output<typeof installOptionsSchema> {
  readonly limits: Limits;
  readonly signal: AbortSignal;
  /** The empty folder that the agent goes into. */
  readonly payload: string;
  /** For files that are not kept. */
  readonly scratch: string;
  /** The checksum that this version's archive had when it was first accepted, and the file that says so. */
  readonly trusted?: { readonly sha256: string; readonly file: string };
}
