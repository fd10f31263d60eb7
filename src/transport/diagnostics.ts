/** Untrusted detail for logs. It may hold secrets, and terminal escapes. More kinds may be added. */
export type AcpDiagnostic =
  | { readonly kind: 'frame'; readonly from: 'agent' | 'client'; readonly text: string }
  | { readonly kind: 'ended_by_mark'; readonly pid: number; readonly text: string }
  /** A warning of the sandbox's that came too late for any turn. */
  | { readonly kind: 'sandbox'; readonly code: string; readonly text: string }
  /** Nothing confirms that an agent on another machine has ended. */
  | { readonly kind: 'remote_cleanup'; readonly text: string }
  | { readonly kind: 'stderr'; readonly text: string }
  | { readonly kind: 'skipped'; readonly reason: AcpSkipReason; readonly text: string }
  /** A departure from the standard whose meaning was clear. */
  | { readonly kind: 'tolerated'; readonly text: string }
  | { readonly kind: 'remote_error'; readonly method: string; readonly code: number; readonly text: string }
  | { readonly kind: 'handler_failed'; readonly method: string; readonly text: string };

export type AcpSkipReason =
  'not_json_rpc' | 'invalid_update' | 'invalid_field' | 'unknown_update' | 'unknown_notification';

type Listener = (diagnostic: AcpDiagnostic) => void;

export function neverThrowing(listener: Listener | undefined): Listener | undefined {
  if (!listener) return undefined;
  return (diagnostic) => {
    try {
      const returned: unknown = listener(diagnostic);
      if (returned instanceof Promise) returned.catch(() => {});
    } catch {
      // A broken logger must not decide how a turn ends.
    }
  };
}
