import { isUtf8 } from 'node:buffer';
import { resolve } from 'node:path';
import { escape as escapeForUri } from 'node:querystring';
import { fileURLToPath, pathToFileURL } from 'node:url';
import * as z from 'zod';
import { AcpHostError } from '../../conversation/errors.js';
import type { Workspace } from '../../conversation/policy/workspace.js';
import type { AgentInputPart } from '../../protocol/input.js';
import { look, realOf } from '../../sandbox/files/trace-path.js';
import { messageOf } from '../../support/errors.js';
import { readImageHeader } from '../../support/image-header.js';
import { segmentsBelow } from '../../support/paths.js';
import { formatBytes, quote } from '../../support/text.js';
import { type AgentInfo, featureUnsupported } from '../agent/agent-info.js';
import type { FoundAgent } from '../agent/found-agent.js';
import { findUnmetNeed } from '../placements/placement.js';
import { readAttachmentFile } from './attachment-file.js';

const MAX_ATTACHMENTS = 64;
const MAX_BYTES = 10 * 2 ** 20;
const MAX_TOTAL_BYTES = 20 * 2 ** 20;
const IMAGE_TYPES = ['image/png', 'image/jpeg', 'image/webp'];

/**
 * A file's path from `cwd`, or text or an image that you have in memory, with the `uri` that it came from. A `uri` with
 * no data is only linked. `{ text }` is more of the prompt, after the attachment before it.
 */
export type Attachment =
  | string
  | { readonly name: string; readonly data: Uint8Array; readonly uri?: string }
  | { readonly name: string; readonly uri: string }
  | { readonly text: string };

export const attachmentsSchema = z.lazy(() => {
  const [text, name] = [z.string().min(1), z.string().min(1).max(1000)];
  const inMemory = z.strictObject({ name, data: z.instanceof(Uint8Array), uri: text.optional() });
  const forms = [text, inMemory, z.strictObject({ name, uri: text }), z.strictObject({ text })] as const;
  return z.array(z.union(forms, 'Expected a path, or { name, data }, { name, uri } or { text }')).max(MAX_ATTACHMENTS);
});

export interface Recipient {
  readonly agent: AgentInfo;
  readonly workspace: Workspace;
  readonly found: FoundAgent;
}

interface Loaded {
  readonly name: string;
  readonly data: Uint8Array;
  /** Absent for data in memory. */
  readonly path?: string;
  readonly uri?: string;
}

/** Reads and checks all the attachments, and makes each the best part that this agent takes. */
export async function toAttachmentParts(
  attachments: readonly Attachment[],
  recipient: Recipient,
  hasOtherImages: boolean,
): Promise<AgentInputPart[]> {
  const all: (Loaded | Exclude<Attachment, string>)[] = [];
  let totalBytes = 0;
  for (const attachment of attachments) {
    const loaded = typeof attachment === 'string' ? await load(attachment, recipient) : attachment;
    all.push(loaded);
    if (!('data' in loaded)) continue;
    totalBytes += loaded.data.length;
    if (loaded.data.length > MAX_BYTES) throw unusable(loaded.name, `it is larger than ${formatBytes(MAX_BYTES)}`);
    if (totalBytes > MAX_TOTAL_BYTES)
      throw unusable(loaded.name, `the attachments together are larger than ${formatBytes(MAX_TOTAL_BYTES)}`);
  }
  const images = all.map((each) => ('data' in each ? asImage(each, recipient.agent) : undefined));
  const avoidsFiles = recipient.found.definition?.dropsImagesBesideFiles && (hasOtherImages || images.some(Boolean));
  return all.map((each, index): AgentInputPart => {
    if ('data' in each) return images[index] ?? (avoidsFiles ? asPlainText : asFile)(each, recipient);
    if ('text' in each) return { type: 'text', text: each.text };
    const uri = uriForAgent(each.uri, recipient.found);
    return avoidsFiles
      ? { type: 'text', text: `[${each.name}](${uri})` }
      : { type: 'text', text: each.name, file: { uri } };
  });
}

function uriForAgent(uri: string, found: FoundAgent): string {
  if (!found.copy || !uri.startsWith('file:///')) return uri;
  const url = new URL(uri);
  url.pathname = pathToFileURL(placeForAgent(fileURLToPath(url), found)).pathname;
  return url.href;
}

async function load(name: string, { workspace, found }: Recipient): Promise<Loaded> {
  const obstacle = findUnmetNeed(found.placement, ['local paths']);
  if (obstacle) throw unusable(name, `${obstacle}. Name the path in the prompt, or attach { name, data }`);
  const path = placeForAgent(resolve(workspace.cwd, name), found);
  try {
    return {
      name,
      path,
      data: await readAttachmentFile(path, MAX_BYTES, found.placement.confines ? workspace : undefined),
    };
  } catch (error) {
    throw unusable(path, messageOf(error));
  }
}

/** An agent with a private copy is given the file of that copy, so that it is not led to edit the original. */
function placeForAgent(path: string, { copy, placement }: FoundAgent): string {
  const segments = copy && !placement.confines ? segmentsBelow(copy.record.top, realOf(path)) : undefined;
  const inCopy = copy && segments && resolve(copy.top, ...segments);
  return inCopy && look(inCopy) ? inCopy : path;
}

function asImage({ name, data }: Loaded, agent: AgentInfo): AgentInputPart | undefined {
  const header = readImageHeader(data);
  if (!header || !IMAGE_TYPES.includes(header.mediaType)) return undefined;
  if (agent.capabilities.input.images.kind === 'unsupported')
    throw featureUnsupported(agent.name, 'take images', `Leave out the attachment ${quote(name)}.`);
  const base64 = Buffer.from(data).toString('base64');
  return { type: 'image', source: { type: 'base64', data: base64, byteSize: data.length, ...header } };
}

/** Only text is embedded. Agents that advertise embedding still drop other data without a word. */
function asFile(loaded: Loaded, recipient: Recipient): AgentInputPart {
  const { name, data, path } = loaded;
  const given = loaded.uri && uriForAgent(loaded.uri, recipient.found);
  const uri = given ?? (path ? pathToFileURL(path).href : `attachment:///${escapeForUri(name)}`);
  if (recipient.agent.features.attachments === 'embedded' && isText(data))
    return { type: 'text', text: name, file: { uri, content: new TextDecoder().decode(data) } };
  return canOpen(path, recipient) ? { type: 'text', text: name, file: { uri } } : asPlainText(loaded, recipient);
}

function asPlainText({ name, data, path }: Loaded, recipient: Recipient): AgentInputPart {
  if (isText(data)) {
    const content = new TextDecoder().decode(data);
    return { type: 'text', text: `\n<attachment name=${JSON.stringify(name)}>\n${content}\n</attachment>\n` };
  }
  if (canOpen(path, recipient)) return { type: 'text', text: `\n<attachment path=${JSON.stringify(path)} />\n` };
  throw unusable(
    name,
    'it is neither UTF-8 text nor a PNG, JPEG or WebP image. Put it in the workspace, and give its path',
  );
}

function isText(data: Uint8Array): boolean {
  return isUtf8(data) && !data.includes(0);
}

function canOpen(path: string | undefined, { workspace, found }: Recipient): boolean {
  if (path === undefined) return false;
  return !found.placement.confines || workspace.roots.some((root) => segmentsBelow(root, path));
}

function unusable(name: string, cause: string): Error {
  return new AcpHostError('attachment_unusable', `${quote(name)} cannot be attached: ${cause}.`);
}
