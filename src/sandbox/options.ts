import { resolve } from 'node:path';
import * as z from 'zod';
import { findHostProblem } from './hosts.js';
import { type SandboxNeeds, sandboxNeedsSchema } from './needs.js';

const MAX_ENTRIES = 256;

/** What a sandbox opens up. Everything else is closed. */
export interface SandboxOptions {
  /** Whether the agent can change the workspace. */
  readonly workspace?: 'read' | 'write';
  /** More files and folders to read. */
  readonly read?: readonly string[];
  /** More files and folders to read and write. */
  readonly write?: readonly string[];
  /** Files and folders that cannot be read inside, even in the workspace or through a link. */
  readonly hide?: readonly string[];
  /** More hosts to reach, each as `name`, `*.name` or `name:port`. `*` stands for any public address. */
  readonly hosts?: readonly string[];
  /** A folder to use as HOME. The agent then gets none of the user's settings or sign-ins. */
  readonly home?: string;
}

/** The parts of an agent's definition that the sandbox reads. */
export interface SandboxedAgent {
  /** Each name has a private HOME for each workspace. */
  readonly name: string;
  /** Names of files and folders that stay read-only wherever they are in the workspace. */
  readonly settingsPaths?: readonly string[];
  readonly sandbox?: SandboxNeeds;
}

/** A private copy, which the sandbox shows in place of the project. All its paths are real ones. */
export interface ShownCopy {
  readonly project: string;
  /** The copy of `project`. */
  readonly path: string;
  /** Holds the copy and the host's records of it. */
  readonly folder: string;
  /** Folders that were not copied, each by its path from `project`. */
  readonly overlays: readonly { readonly path: string; readonly upper: string; readonly work: string }[];
}

/** A sandbox as the launcher takes it. */
export type LaunchSandbox = SandboxOptions & { readonly agent?: SandboxedAgent; readonly copy?: ShownCopy };

/** What the options let the agent write, besides the workspace. */
export function writablePathsOf({ write = [], home }: SandboxOptions): string[] {
  return [...write, ...(home ? [home] : [])].map((path) => resolve(path));
}

/** `true` stands for a sandbox with no options, and `false` for none. */
export function fromSwitch(sandbox: unknown): unknown {
  if (typeof sandbox !== 'boolean') return sandbox;
  return sandbox ? {} : undefined;
}

export const sandboxOptionsSchema = z.lazy(sandboxOptions);

/** The Node driver is also told which agent it starts. */
export const launchSandboxSchema = z.lazy(() =>
  sandboxOptions().extend({
    agent: z
      .object({
        name: z.string().min(1),
        settingsPaths: z.array(z.string().min(1)).optional(),
        sandbox: sandboxNeedsSchema.optional(),
      })
      .optional(),
    copy: z.custom<ShownCopy>().optional(),
  }),
);

function sandboxOptions() {
  const path = z.string().regex(/^[^\0]+$/, 'Expected a path');
  const host = z.string().superRefine((text, context) => {
    const problem = findHostProblem(text);
    if (problem) context.addIssue(problem);
  });
  return z.strictObject({
    workspace: z.enum(['read', 'write']).optional(),
    read: z.array(path).max(MAX_ENTRIES).optional(),
    write: z.array(path).max(MAX_ENTRIES).optional(),
    hide: z.array(path).max(MAX_ENTRIES).optional(),
    hosts: z.array(host).max(MAX_ENTRIES).optional(),
    home: path.optional(),
  });
}
