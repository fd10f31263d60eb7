import { posix } from 'node:path';
import type { ContentBlock, ToolCallContent } from '@agentclientprotocol/sdk';
import type { AgentContent } from '../protocol/index.js';
import type { Attachment } from '../session/index.js';
import { firstUnits } from '../support/text.js';
import { invalidParams } from './errors.js';

const MAX_NAME_LENGTH = 1000;

/** The editor's prompt, with its parts in their order. No file is read for it. */
export function fromPrompt(blocks: readonly ContentBlock[]): { text: string; attachments: Attachment[] } {
  const parts = blocks.filter((block) => block.type !== 'text' || block.text !== '');
  const [first] = parts;
  if (first?.type !== 'text') return { text: '', attachments: parts.map(toAttachment) };
  return { text: first.text, attachments: parts.slice(1).map(toAttachment) };
}

function toAttachment(block: ContentBlock): Attachment {
  switch (block.type) {
    case 'text':
      return { text: block.text };
    case 'image':
      return { name: 'image', data: Buffer.from(block.data, 'base64') };
    case 'resource_link':
      return { name: firstUnits(block.name || block.uri, MAX_NAME_LENGTH), uri: block.uri };
    case 'resource': {
      const { uri, text, blob = '' } = block.resource as { uri: string; text?: unknown; blob?: string };
      const data = typeof text === 'string' ? Buffer.from(text) : Buffer.from(blob, 'base64');
      return { name: firstUnits(posix.basename(uri) || uri, MAX_NAME_LENGTH), uri, data };
    }
    case 'audio':
      throw invalidParams('A prompt cannot have audio.');
  }
}

export function toBlocks(content: AgentContent): ContentBlock[] {
  switch (content.type) {
    case 'text':
      return [content];
    case 'image':
    case 'audio':
      return [{ type: content.type, mimeType: content.mediaType, data: content.data }];
    case 'resource': {
      const { uri, name = uri, mediaType: mimeType, text, data: blob } = content;
      if (text !== undefined) return [{ type: 'resource', resource: { uri, mimeType, text } }];
      if (blob !== undefined) return [{ type: 'resource', resource: { uri, mimeType, blob } }];
      return [{ type: 'resource_link', uri, name, mimeType }];
    }
    default:
      return [];
  }
}

/** A sub-agent's session is left out, since the editor cannot open it. So is a terminal, unless it can show one. */
export function toToolContent(content: readonly AgentContent[], showsTerminals: boolean): ToolCallContent[] {
  return content.flatMap((part): ToolCallContent[] => {
    if (part.type === 'diff') return [part];
    if (part.type === 'terminal') return showsTerminals ? [{ type: 'terminal', terminalId: part.terminalId }] : [];
    return toBlocks(part).map((block) => ({ type: 'content', content: block }));
  });
}

export function textContent(text: string): ToolCallContent {
  return { type: 'content', content: { type: 'text', text } };
}

/** A Markdown code block that nothing in the text can end. */
export function fenced(text: string, language = ''): string {
  let longest = 2;
  for (const [run] of text.matchAll(/`{3,}/g)) longest = Math.max(longest, run.length);
  const fence = '`'.repeat(longest + 1);
  return `${fence}${language}\n${text.replace(/\n$/, '')}\n${fence}`;
}
