import { posix } from 'node:path';
import * as z from 'zod';
import { readImageHeader } from '../support/image-header.js';
import { describeIssues } from '../support/options.js';
import type { ChatMessage, Decision, Part } from './message.js';

const MAX_TEXT_CHARACTERS = 2 ** 20;
const MAX_ATTACHMENTS = 64;
/** Not SVG, which can hold a script. */
const SHOWN_IMAGES = ['image/png', 'image/jpeg', 'image/webp', 'image/gif'];

/** A request that is not served. Its message is for the browser. */
export class Refusal extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export interface Prompt {
  /** As the history keeps it: with the names of its attachments, and the data of images only. */
  readonly message: ChatMessage;
  readonly text: string;
  readonly attachments: readonly { readonly name: string; readonly data: Uint8Array }[];
  readonly regenerates: boolean;
  /** The answers to approvals that came with it. */
  readonly decisions: readonly Decision[];
}

export interface Answers {
  readonly messageId: string;
  readonly revision: unknown;
  readonly decisions: readonly Decision[];
}

export type WorkspaceAction =
  | { readonly kind: 'diff' }
  | { readonly kind: 'undo' | 'redo' | 'apply'; readonly token: string; readonly exclude?: readonly string[] };

const idSchema = z.string().regex(/^[\w-]{1,128}$/, 'Expected 1 to 128 letters, digits, _ or -');
const postSchema = z.object({
  id: idSchema,
  messages: z.custom<unknown[]>((value) => Array.isArray(value) && value.length > 0, 'Expected a list of messages'),
  trigger: z.enum(['submit-message', 'regenerate-message']).optional(),
  messageId: z.string().nullish(),
});
const fileSchema = z.object({
  type: z.literal('file'),
  url: z.string().startsWith('data:', 'Expected a data: URL'),
  filename: z.string().max(1000).optional(),
});
const userPartSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), text: z.string() }),
  fileSchema,
]);
/** The length is checked first, so that millions of wrong parts do not become millions of issues. */
const listOf = <Item extends z.ZodType>(item: Item, most: number) =>
  z
    .custom<unknown[]>((value) => Array.isArray(value) && value.length <= most, `Expected a list of at most ${most}`)
    .pipe(z.array<z.ZodType<z.output<Item>>>(item as z.ZodType<z.output<Item>>));
const messageSchema = z.discriminatedUnion('role', [
  z.object({ role: z.literal('user'), id: z.string().min(1).max(128), parts: listOf(userPartSchema, 100) }),
  z.object({
    role: z.literal('assistant'),
    id: z.string(),
    metadata: z.unknown().optional(),
    parts: listOf(z.object({ state: z.unknown().optional(), approval: z.unknown().optional() }), 10_000),
  }),
]);
const decisionSchema = z.object({ id: z.string(), approved: z.boolean(), reason: z.string().max(1000).optional() });
const steerSchema = z.object({ text: z.string() });
const moveSchema = z.strictObject({ token: z.string() });
const innerPathSchema = z
  .string()
  .refine((path) => !/^(\/|\.\.?(\/|$))/.test(posix.normalize(path)), 'Expected a path inside the project');
/** It has no `allow`: a protected file can run code outside the sandbox, so accepting one is not for a browser. */
const applySchema = moveSchema.extend({ exclude: listOf(innerPathSchema, 10_000).optional() });

export function parseChatId(segment: string | undefined): string {
  return parse(idSchema, segment, 'chat ID');
}

/** Reads what `useChat` posts. Only the newest message and its answers count: the history is the server's own. */
export async function parsePost(body: unknown): Promise<{ chatId: string } & ({ prompt: Prompt } | Answers)> {
  const { id: chatId, messages, trigger, messageId } = parse(postSchema, body, 'request');
  const answered = messages.findLast((each) => Object(each).role === 'assistant' && Object(each).id === messageId);
  const message = parse(messageSchema, answered ?? messages.at(-1), 'message');
  if (message.role === 'assistant')
    return {
      chatId,
      messageId: message.id,
      revision: Object(message.metadata).revision,
      decisions: decisionsIn(message),
    };

  const files = message.parts.filter((part) => part.type === 'file');
  if (files.length > MAX_ATTACHMENTS) throw new Refusal(413, `A message takes at most ${MAX_ATTACHMENTS} files.`);
  const text = message.parts.flatMap((part) => (part.type === 'text' ? [part.text] : [])).join('\n\n');
  checkText(text, files.length > 0);
  const attachments = await Promise.all(files.map(decodeFile));
  const parts = attachments.map(attachmentPart);
  if (text) parts.push({ type: 'text', text });
  const regenerates = trigger === 'regenerate-message';
  const decisions = decisionsIn(messageSchema.safeParse(messages.at(-2)).data);
  const prompt = { text, attachments, regenerates, decisions };
  return { chatId, prompt: { ...prompt, message: { id: message.id, role: 'user', parts } } };
}

export function parseWorkspaceAction(kind: 'undo' | 'redo' | 'apply', body: unknown): WorkspaceAction {
  return { kind, ...parse(kind === 'apply' ? applySchema : moveSchema, body, 'request') };
}

export function parseSteering(body: unknown): string {
  const { text } = parse(steerSchema, body, 'request');
  checkText(text, false);
  return text;
}

export async function readJson(request: Request, maxBytes: number): Promise<unknown> {
  const tooLarge = (): Refusal => new Refusal(413, `A request may have at most ${maxBytes} bytes.`);
  if (Number(request.headers.get('content-length')) > maxBytes) throw tooLarge();
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  try {
    // Canceling the body would make some servers drop the connection before the refusal is sent.
    for await (const chunk of request.body?.values({ preventCancel: true }) ?? []) {
      bytes += chunk.length;
      if (bytes > maxBytes) throw tooLarge();
      chunks.push(chunk);
    }
    return JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks)));
  } catch (error) {
    throw error instanceof Refusal ? error : new Refusal(400, 'The body is not JSON.');
  }
}

/** A request with neither header comes from no browser, and so carries nobody's cookies by accident. */
export function isCrossOrigin({ headers, url }: Request): boolean {
  const site = headers.get('sec-fetch-site');
  if (site !== null) return site !== 'same-origin';
  const origin = headers.get('origin');
  if (origin === null) return false;
  return !URL.canParse(origin) || new URL(origin).host !== (headers.get('host') ?? new URL(url).host);
}

function decisionsIn(message: z.output<typeof messageSchema> | undefined): Decision[] {
  if (message?.role !== 'assistant') return [];
  const responded = message.parts.filter(({ state }) => state === 'approval-responded');
  return responded.map(({ approval }) => parse(decisionSchema, approval, 'approval'));
}

function attachmentPart({ name, data }: Prompt['attachments'][number], index: number): Part {
  const { mediaType = '' } = readImageHeader(data) ?? {};
  const url = SHOWN_IMAGES.includes(mediaType) && `data:${mediaType};base64,${Buffer.from(data).toString('base64')}`;
  return { type: 'data-attachment', id: `${index}`, data: { name, ...(url && { url }) } };
}

function checkText(text: string, mayBeEmpty: boolean): void {
  if (text.length > MAX_TEXT_CHARACTERS)
    throw new Refusal(413, `A message may have at most ${MAX_TEXT_CHARACTERS} characters.`);
  if (!mayBeEmpty && text.trim() === '') throw new Refusal(400, 'The message is empty.');
}

async function decodeFile(file: z.output<typeof fileSchema>, index: number): Promise<Prompt['attachments'][number]> {
  const name = file.filename || `attachment-${index + 1}`;
  try {
    // For a data: URL, which the schema has made sure of, `fetch` only decodes.
    return { name, data: new Uint8Array(await (await fetch(file.url)).arrayBuffer()) };
  } catch {
    throw new Refusal(400, `The attachment ${JSON.stringify(name)} is not a valid data: URL.`);
  }
}

function parse<Schema extends z.ZodType>(schema: Schema, value: unknown, what: string): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw new Refusal(400, `Invalid ${what}: ${describeIssues(result.error.issues)}`);
}
