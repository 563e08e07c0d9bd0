// Applies events to a snapshot. Whatever an event leaves alone keeps its identity, so the panel redraws only the rest.

import type { EventNotification, Item, Snapshot } from './protocol';

const LIVE_OUTPUT_CHARS = 16_000;
const KEPT_ITEMS = 200;

export function applyEvent(before: Snapshot, event: EventNotification): Snapshot {
  const snapshot = { ...before, seq: event.seq };
  const change = (id: number, changed: (item: Item) => Item) => ({
    ...snapshot,
    items: snapshot.items.map((item) => (item.id === id ? changed(item) : item)),
  });
  switch (event.type) {
    case 'itemAdded':
      return { ...snapshot, items: [...snapshot.items, event.item].sort((a, b) => a.id - b.id) };
    case 'itemUpdated':
      return change(event.item.id, () => event.item);
    case 'itemsRemoved':
      return { ...snapshot, items: snapshot.items.filter((item) => item.id < event.from) };
    case 'textDelta':
      return change(event.id, (item) => (item.kind === 'assistant' ? { ...item, text: item.text + event.text } : item));
    case 'reasoningDelta':
      return change(event.id, (item) =>
        item.kind === 'assistant' ? { ...item, reasoning: item.reasoning + event.text } : item,
      );
    case 'outputDelta':
      return change(event.id, (item) =>
        item.kind === 'tool' ? { ...item, output: (item.output + event.text).slice(-LIVE_OUTPUT_CHARS) } : item,
      );
    case 'questionAsked':
      return { ...snapshot, questions: [...snapshot.questions, event.question] };
    case 'questionClosed':
      return { ...snapshot, questions: snapshot.questions.filter((question) => question.id !== event.id) };
    case 'todosChanged':
      return { ...snapshot, todos: event.todos };
    case 'reviewChanged':
      return { ...snapshot, review: event.review };
    case 'queueChanged':
      return { ...snapshot, queued: event.queued };
    case 'statusChanged':
      return { ...snapshot, status: event.status };
    default:
      return snapshot;
  }
}

/** Forgets old items, which `pinion/conversation/page` can give again. */
export function trimmed(snapshot: Snapshot): Snapshot {
  if (snapshot.items.length <= KEPT_ITEMS) return snapshot;
  return { ...snapshot, items: snapshot.items.slice(-KEPT_ITEMS), hasEarlier: true };
}
