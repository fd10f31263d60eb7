import type { ContentBlock } from '@agentclientprotocol/sdk';
import type { AgentInputPart } from '../../protocol/input.js';
import type { AcpDialect } from '../dialect.js';

/** The runtime has held the parts to the capabilities, which allow only text, files and inline images. */
export function toPrompt(parts: readonly AgentInputPart[], dialect: AcpDialect): ContentBlock[] {
  return parts.flatMap((part): ContentBlock[] => {
    if (part.type === 'text') return [toTextBlock(part, dialect)];
    if (part.type !== 'image' || part.source.type !== 'base64') return [];
    return [{ type: 'image', mimeType: part.source.mediaType, data: part.source.data }];
  });
}

function toTextBlock({ text, file }: Extract<AgentInputPart, { type: 'text' }>, dialect: AcpDialect): ContentBlock {
  if (!file) return { type: 'text', text };
  const { uri, content } = file;
  if (content === undefined && dialect.readsOnlyText) return { type: 'text', text: `[${text}](${uri})` };
  if (content === undefined) return { type: 'resource_link', uri, name: text };
  return { type: 'resource', resource: { uri, mimeType: 'text/plain', text: content } };
}
