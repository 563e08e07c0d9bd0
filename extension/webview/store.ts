// All that the panel draws. The server holds the truth; only the draft is the panel's own.

import { useLayoutEffect, useState } from 'preact/hooks';
import {
  type ActiveFile,
  type Calls,
  type Chip,
  messageOf,
  type PanelCommand,
  type Surroundings,
  type Waiting,
} from '../src/bridge';
import type { Snapshot } from '../src/protocol';
import { applyEvent } from '../src/snapshot';
import { call, listen, vscode } from './host';

export interface Draft {
  text: string;
  chips: Chip[];
}

export interface State {
  snapshot?: Snapshot;
  surroundings?: Surroundings;
  waiting: Waiting;
  activeFile: ActiveFile | null;
  /** The active file, cursor and selection go with a message. */
  withEditor: boolean;
  draft: Draft;
  isSettingUp: boolean;
  /** Why the user's last action failed. */
  failure?: string;
  /** Rises when the user has asked for the message box. */
  focusRequests: number;
  /** Rises when the user has sent something, and so wants to see the end of the chat. */
  sent: number;
}

export const EMPTY_DRAFT: Draft = { text: '', chips: [] };

let state: State = {
  waiting: { reviews: [], rejectedFiles: 0 },
  activeFile: null,
  withEditor: true,
  draft: { ...EMPTY_DRAFT, ...(vscode.getState() as Draft | undefined) },
  isSettingUp: false,
  focusRequests: 0,
  sent: 0,
};
let frame = 0;
let redraw: ((state: State) => void) | undefined;

export function current(): State {
  return state;
}

export function update(change: Partial<State>): void {
  state = { ...state, ...change };
  redraw?.(state);
}

/** Draws at most once a frame, so that a slow machine skips steps of a stream and never falls behind it. */
function updateSoon(change: Partial<State>): void {
  state = { ...state, ...change };
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(() => redraw?.(state));
}

export function setDraft(change: Partial<Draft>): void {
  const draft = { ...state.draft, ...change };
  update({ draft });
  // Images are too large to store at each keystroke.
  vscode.setState({ ...draft, chips: draft.chips.filter(({ attachment }) => attachment.kind !== 'image') });
}

/** Returns a message to the box, in front of whatever was typed since. */
export function putBack({ text, chips }: Draft): void {
  setDraft({ text: [text, state.draft.text].filter(Boolean).join('\n'), chips: [...chips, ...state.draft.chips] });
}

export function addChips(chips: Chip[]): void {
  const known = new Set(state.draft.chips.map(({ attachment }) => JSON.stringify(attachment)));
  setDraft({
    chips: [...state.draft.chips, ...chips.filter(({ attachment }) => !known.has(JSON.stringify(attachment)))],
  });
}

export function focusComposer(): void {
  update({ focusRequests: state.focusRequests + 1 });
}

export function fail(error: unknown): void {
  update({ failure: messageOf(error) });
}

/** Makes a call whose answer does not matter, and shows a failure. */
export function act<M extends keyof Calls>(method: M, params: Calls[M]['params']): void {
  update({ failure: undefined });
  call(method, params).catch(fail);
}

export function runner(command: PanelCommand): () => void {
  return () => act('command', command);
}

/** For the root component only. */
export function useStore(): State {
  const [shown, show] = useState(state);
  useLayoutEffect(() => {
    redraw = show;
    show(state);
  }, []);
  return shown;
}

export function connect(): void {
  listen((message) => {
    switch (message.type) {
      case 'snapshot':
        return update({
          snapshot: message.snapshot,
          failure: undefined,
          isSettingUp: state.isSettingUp && message.snapshot.conversation === state.snapshot?.conversation,
        });
      case 'events':
        return updateSoon({ snapshot: state.snapshot && message.events.reduce(applyEvent, state.snapshot) });
      case 'surroundings':
        return update({ surroundings: message.surroundings });
      case 'waiting':
        return update({ waiting: message.waiting });
      case 'activeFile':
        return update({ activeFile: message.activeFile });
      case 'attach':
        addChips(message.chips);
        update({ isSettingUp: false });
        return focusComposer();
      case 'focus':
        return focusComposer();
      case 'setUp':
        return update({ isSettingUp: true });
    }
  });
  act('ready', null);
}
