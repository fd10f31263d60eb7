import { useEffect, useState } from 'react';
import { API, get } from './api.ts';

const POLL_MS = 1000;

export interface Activity {
  /** The chats that have a turn now. */
  turns: { id: string; state: 'working' | 'waiting'; approvalId?: string }[];
  askedAt: number;
  error?: Error;
}

/** A stream ends at an approval, so the page must ask to learn what has become of it. */
export function useActivity(): Activity {
  const [activity, setActivity] = useState<Activity>({ turns: [], askedAt: 0 });
  useEffect(() => {
    let timer = setTimeout(poll);
    async function poll() {
      const askedAt = performance.now();
      await get<Activity['turns']>(`${API}/active`).then(
        (turns) => setActivity({ turns, askedAt }),
        (error) => setActivity({ turns: [], askedAt, error }),
      );
      timer = setTimeout(poll, POLL_MS);
    }
    return () => clearTimeout(timer);
  }, []);
  return activity;
}
