import { useChat } from '@ai-sdk/react';
import { useEffect, useRef, useState } from 'react';
import { API, explain, post } from './api.ts';
import { connect, isStreaming, openApprovalOf } from './connection.ts';
import type { Activity } from './use-activity.ts';

const TOO_LATE = 'Your answer came too late, so it changed nothing.';

/** Stock `useChat`, kept in step with the server, with the handler's routes for stopping and steering. */
export function useAgentChat(id: string, activity: Activity) {
  const [problem, setProblem] = useState<string>();
  const [connection] = useState(() => connect(id, () => setProblem(TOO_LATE)));
  const [isLoaded, setLoaded] = useState(false);
  const [isBehind, setBehind] = useState(true);
  const { chat } = connection;
  const { messages, status, addToolApprovalResponse: answer } = useChat({ chat, throttle: 50 });
  const isBusy = isStreaming({ status });
  const isAsking = openApprovalOf(messages.at(-1)) !== undefined;
  const report = (error: Error) => void setProblem(explain(error));

  useEffect(() => {
    const reload = () => setBehind(true);
    addEventListener('focus', reload);
    return () => {
      removeEventListener('focus', reload);
      connection.close();
    };
  }, [connection]);

  const restingSince = useRef(0);
  useEffect(() => {
    restingSince.current = isBusy ? Number.POSITIVE_INFINITY : performance.now();
  }, [isBusy]);

  // The approval may have expired, been answered elsewhere or lost its agent. Or another tab has begun a turn.
  useEffect(() => {
    if (activity.error || activity.askedAt < restingSince.current) return;
    const turn = activity.turns.find((each) => each.id === chat.id);
    const shown = openApprovalOf(chat.lastMessage);
    const isInStep = turn ? shown !== undefined && shown === turn.approvalId : shown === undefined;
    if (!isInStep || chat.error) setBehind(true);
  }, [activity, chat]);

  const isReachable = !activity.error;
  useEffect(() => {
    if (!isReachable) return setBehind(true);
    if (!isBehind || isBusy) return;
    setBehind(false);
    connection.catchUp(() => setLoaded(true)).catch((error) => setProblem(explain(error)));
  }, [connection, isBehind, isBusy, isReachable]);

  // A message that was sent in place of an answer has ended the turn before it.
  const overtakenId = status === 'submitted' ? undefined : messages.slice(0, -1).findLast(openApprovalOf)?.id;
  useEffect(() => {
    if (overtakenId) connection.refresh(overtakenId).catch(() => setBehind(true));
  }, [connection, overtakenId]);

  return {
    messages,
    status,
    answer,
    isLoaded,
    isAsking,
    isWorking: isAsking || isBusy,
    problem,
    dismiss: () => setProblem(undefined),
    reload: () => setBehind(true),
    has: connection.has,
    send: connection.send,
    cancel: () => post(`${API}/${id}/cancel`).then(() => setBehind(true), report),
    async steer(text: string): Promise<void> {
      const { steered } = await post<{ steered: boolean }>(`${API}/${id}/steer`, { text });
      if (!steered) throw new Error('The agent cannot take this now. Send it when the turn has ended.');
    },
  };
}
