// Every host does the same with what it gets: it adds up the text, and counts finished tools.

export function countUpdate(update, received) {
  received.events++;
  if (update.sessionUpdate === 'agent_message_chunk') received.characters += update.content.text.length;
  else if (update.status === 'completed') {
    received.tools++;
    received.characters += update.content[0].content.text.length;
  }
}

export function countEvent({ type, payload }, received) {
  received.events++;
  if (type === 'content.delta') received.characters += payload.delta.length;
  else if (type === 'item.completed' && payload.itemKind === 'dynamic_tool_call') {
    received.tools++;
    received.characters += payload.details.content[0].text.length;
  }
}
