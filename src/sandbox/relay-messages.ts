import type { ExitStatus } from '../support/errors.js';

/** Where the folder with the host's socket is mounted. */
export const RELAY_FOLDER = '/run/acp-host';
export const SOCKET_NAME = 'relay.sock';
/** Each connection but the first starts with the number of its route, in this many bytes. */
export const ROUTE_BYTES = 2;

/** From the host to the relay, as one JSON line. Each gets one `Report`. */
export type Order =
  | { readonly kind: 'listen'; readonly route: number; readonly host: string; readonly port: number }
  | {
      readonly kind: 'start';
      readonly executable: string;
      readonly args: readonly string[];
      readonly env: Readonly<Record<string, string>>;
      /** Paths that must be mount points, each with the inode that the host saw there. */
      readonly pinned: readonly (readonly [string, string])[];
    };

export type Report =
  | { readonly kind: 'done' }
  | { readonly kind: 'failed'; readonly code: string }
  /** The agent has ended. This answers no order. */
  | { readonly kind: 'exited'; readonly status: ExitStatus };
