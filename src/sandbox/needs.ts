import * as z from 'zod';
import { callback } from '../support/options.js';

/** What one agent needs in order to work in the sandbox. */
export interface SandboxNeeds {
  readonly folders?: readonly StateFolder[];
  /** Programs on PATH that it starts. */
  readonly programs?: readonly string[];
  /** Variables that name a file or a folder that it reads. */
  readonly pathVariables?: readonly string[];
  /** The services that it calls, given its environment. */
  services?(env: Readonly<Record<string, string>>): readonly ModelService[];
  /** Hosts that it calls but works without, as for telemetry. They are refused with no warning. */
  readonly optionalHosts?: readonly string[];
  /** Settings under which no reviewer of its own turns an action down. A session selects them under `'all'`. */
  readonly unreviewed?: Readonly<Record<string, string | boolean>>;
  /** Added to a session's `_meta` if the host is root, when a sandbox of the agent's own cannot mount a new `/proc`. */
  readonly sessionMetaUnderRoot?: Readonly<Record<string, unknown>>;
}

/** A folder under HOME in which an agent keeps its state. In the sandbox it starts empty, but for what is listed here. */
export interface StateFolder {
  /** From HOME, such as `.config/myagent`. The XDG variables are taken into account. */
  readonly path: string;
  /** A variable that moves the folder. */
  readonly variable?: string;
  /** A variable that stands in for HOME in the folder's path. */
  readonly homeVariable?: string;
  /** Files and folders in it that the agent may read. */
  readonly settings?: readonly string[];
  /** JSON files in it that hold a sign-in. Sandboxes share one copy, and refreshed tokens are copied back. */
  readonly signIns?: readonly string[];
  /** Variables that move a sign-in and its lock, each with what it names: one of `signIns`, or `.` for their folder. */
  readonly signInVariables?: Readonly<Record<string, string>>;
  /** Folders in it that hold only sign-ins or their locks. Sandboxes share them whole. */
  readonly signInFolders?: readonly string[];
  /** Returns variables for a key that the user has stored in a file which the agent is not shown. */
  storedKeys?(env: Readonly<Record<string, string>>): Readonly<Record<string, string>>;
  /** Empty files to make in it, which tell the agent to skip a step that cannot work in the sandbox. */
  readonly markers?: readonly string[];
}

export interface ModelService {
  readonly url: string;
  /** Variables that hold its API key. With `redirect`, the key stays outside the sandbox. */
  readonly keyVariables?: readonly string[];
  /** Returns the variables that make the agent call `url` in place of the service. */
  redirect?(url: string): Readonly<Record<string, string>>;
}

export const sandboxNeedsSchema = z.lazy(() => {
  const isBelow = (path: string): boolean => path.split('/').every((segment) => !['', '.', '..'].includes(segment));
  const below = z.string().refine(isBelow, 'Expected a relative path with no "." or ".." in it');
  const folder = z.strictObject({
    path: below,
    variable: z.string().min(1).optional(),
    homeVariable: z.string().min(1).optional(),
    settings: z.array(below).optional(),
    signIns: z.array(below).optional(),
    signInVariables: z.record(z.string().min(1), z.literal('.').or(below)).optional(),
    signInFolders: z.array(below).optional(),
    storedKeys: callback<NonNullable<StateFolder['storedKeys']>>().optional(),
    markers: z.array(below).optional(),
  });
  return z.strictObject({
    folders: z.array(folder).optional(),
    programs: z.array(z.string().min(1)).optional(),
    pathVariables: z.array(z.string().min(1)).optional(),
    services: callback<NonNullable<SandboxNeeds['services']>>().optional(),
    optionalHosts: z.array(z.string().min(1)).optional(),
    unreviewed: z.record(z.string(), z.union([z.string(), z.boolean()])).optional(),
    sessionMetaUnderRoot: z.record(z.string(), z.unknown()).optional(),
  });
});
