import type { ContentBlock } from '@agentclientprotocol/sdk';
import type { AgentInputPart } from '../../protocol/input.js';

/** The runtime has held the parts to the capabilities, which allow only text and inline images. */
export function toPrompt(parts: readonly AgentInputPart[]): ContentBlock[] {
  return parts.flatMap((part): ContentBlock[] => {
    if (part.type === 'text') return [{ type: 'text', text: part.text }];
    if (part.type !== 'image' || part.source.type !== 'base64') return [];
    return [{ type: 'image', mimeType: part.source.mediaType, data: part.source.data }];
  });
}
