import type { ContentBlock, ToolCallContent } from '@agentclientprotocol/sdk';
import type { AgentContent } from '../../protocol/items.js';

export function fromContentBlock(block: ContentBlock): AgentContent {
  switch (block.type) {
    case 'text':
      return { type: 'text', text: block.text };
    case 'image':
    case 'audio':
      return { type: block.type, mediaType: block.mimeType, data: block.data };
    case 'resource_link':
      return { type: 'resource', uri: block.uri, name: block.name, mediaType: block.mimeType ?? undefined };
    case 'resource': {
      const { uri, mimeType, text, blob } = block.resource as typeof block.resource & { text?: unknown; blob?: string };
      return {
        type: 'resource',
        uri,
        mediaType: mimeType ?? undefined,
        ...(typeof text === 'string' ? { text } : { data: blob }),
      };
    }
  }
}

export function fromToolContent(content: ToolCallContent): AgentContent {
  switch (content.type) {
    case 'content':
      return fromContentBlock(content.content);
    case 'diff':
      return { type: 'diff', path: content.path, oldText: content.oldText ?? null, newText: content.newText };
    case 'terminal':
      return { type: 'terminal', terminalId: content.terminalId };
    case 'session':
      return { type: 'session', conversationId: content.sessionId };
  }
}
