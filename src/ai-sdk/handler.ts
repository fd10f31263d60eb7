import { Chats } from './chats.js';
import { type ChatHandlerOptions, toSettings } from './options.js';
import { isCrossOrigin, parseChatId, parsePost, parseSteering, Refusal, readJson } from './requests.js';
import { Streams } from './streams.js';

const STREAMS_PER_SESSION = 8;
const HEADERS = { 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' };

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
    switch (`${method} ${segments.at(-1)}`) {
      case 'GET stream': {
        const turn = chats.runningTurn(user, chatId());
        return turn ? streams.respond(user, turn.message) : noContent();
      }
      case 'GET messages':
        return Response.json(await chats.messages(user, chatId()), { headers: HEADERS });
      case 'POST cancel':
        await (await chats.turnOfExisting(user, chatId()))?.cancel();
        return noContent();
      case 'POST steer': {
        const text = parseSteering(await readJson(request, maxRequestBytes));
        const turn = await chats.turnOfExisting(user, chatId());
        return Response.json({ steered: (await turn?.steer(text)) ?? false }, { headers: HEADERS });
      }
    }
    if (method !== 'POST') throw new Refusal(404, 'There is no such route.');
    const post = await parsePost(await readJson(request, maxRequestBytes));
    const source =
      'prompt' in post ? chats.send(user, post.chatId, post.prompt) : chats.answer(user, post.chatId, post);
    return streams.respond(user, await source);
  }

  function refuse(error: unknown): Response {
    if (error instanceof Refusal) return new Response(error.message, { status: error.status, headers: HEADERS });
    settings.onError(error);
    return new Response('The server failed. Its log says why.', { status: 500, headers: HEADERS });
  }

  const close = (): Promise<void> => chats.close();
  return { fetch: (request) => route(request).catch(refuse), close, [Symbol.asyncDispose]: close };
}

function noContent(): Response {
  return new Response(null, { status: 204, headers: HEADERS });
}
