import { WorkspaceError } from '../session/index.js';
import { codeOf, messageOf } from '../support/errors.js';
import { Chats } from './chats.js';
import { type ChatHandlerOptions, toSettings } from './options.js';
import {
  isCrossOrigin,
  parseChatId,
  parsePost,
  parseSteering,
  parseWorkspaceAction,
  Refusal,
  readJson,
} from './requests.js';
import { type Adapter, Streams } from './streams.js';
import { withToolsAsData } from './tool-parts.js';

const STREAMS_PER_SESSION = 8;
const HEADERS = { 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' };
/** The refusals of the workspace's routes that the user can act on. They say nothing of the server. */
const CONFLICTS: readonly unknown[] = [
  'chat_moved_on',
  'nothing_to_apply',
  'nothing_to_redo',
  'nothing_to_undo',
  'turn_in_progress',
  'undo_dropped',
  'workspace_conflict',
  'workspace_in_use',
  'workspace_protected',
];

export interface ChatHandler extends AsyncDisposable {
  /** Serves every route, under any base path. It never rejects. */
  readonly fetch: (request: Request) => Promise<Response>;
  /** Cancels every turn, stores every chat and ends every agent. Later requests get 503. */
  readonly close: () => Promise<void>;
}

/** Serves chats with agents to the AI SDK's `useChat`. A turn outlives the request that began it. */
export function createChatHandler(options: ChatHandlerOptions): ChatHandler {
  const settings = toSettings(options);
  const { maxRequestBytes, maxSessionsPerUser } = settings.limits;
  const chats = new Chats(settings);
  const streams = new Streams(STREAMS_PER_SESSION * maxSessionsPerUser);

  async function route(request: Request): Promise<Response> {
    const { method } = request;
    if (method === 'POST' && isCrossOrigin(request)) throw new Refusal(403, 'The request comes from another origin.');
    const user = await settings.authorize(request);
    if (typeof user !== 'string' || user === '') throw new Refusal(401, 'You are not signed in.');
    chats.assertOpen();

    const segments = new URL(request.url).pathname.split('/').filter(Boolean);
    const chatId = (): string => parseChatId(segments.at(-2));
    const body = (): Promise<unknown> => readJson(request, maxRequestBytes);
    const adapt: Adapter = request.headers.get('x-chat-tools') === 'in-place' ? (view) => view : withToolsAsData;
    const name = segments.at(-1);
    if (method === 'POST' && (name === 'undo' || name === 'redo' || name === 'apply'))
      return json(await chats.act(user, chatId(), parseWorkspaceAction(name, await body())));
    switch (`${method} ${name}`) {
      case 'GET active':
        return json(chats.active(user));
      case 'GET diff':
        return json(await chats.act(user, chatId(), { kind: 'diff' }));
      case 'POST delete':
        return json(await chats.delete(user, chatId()));
      case 'GET stream': {
        const turn = chats.runningTurn(user, chatId());
        return turn ? streams.respond(user, { source: turn.message }, adapt) : noContent();
      }
      case 'GET messages':
        return json(await chats.messages(user, chatId(), adapt));
      case 'POST cancel':
        await (await chats.turnOfExisting(user, chatId()))?.cancel();
        return noContent();
      case 'POST steer': {
        const text = parseSteering(await body());
        const turn = await chats.turnOfExisting(user, chatId());
        return json({ steered: (await turn?.steer(text)) ?? false });
      }
    }
    if (method !== 'POST') throw new Refusal(404, 'There is no such route.');
    const post = await parsePost(await body());
    const reply = 'prompt' in post ? chats.send(user, post.chatId, post.prompt) : chats.answer(user, post.chatId, post);
    return streams.respond(user, await reply, adapt);
  }

  function refuse(error: unknown): Response {
    if (error instanceof Refusal) return new Response(error.message, { status: error.status, headers: HEADERS });
    const code = codeOf(error);
    if (CONFLICTS.includes(code))
      return json({ code, message: messageOf(error), paths: error instanceof WorkspaceError ? error.paths : [] }, 409);
    settings.onError(error);
    return new Response('The server failed. Its log says why.', { status: 500, headers: HEADERS });
  }

  const close = (): Promise<void> => chats.close();
  return { fetch: (request) => route(request).catch(refuse), close, [Symbol.asyncDispose]: close };
}

function json(body: object, status = 200): Response {
  return Response.json(body, { status, headers: HEADERS });
}

function noContent(): Response {
  return new Response(null, { status: 204, headers: HEADERS });
}
