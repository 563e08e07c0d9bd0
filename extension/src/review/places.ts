// Where a review's hunks are in a document: a side of the diff, or the file itself.

import * as vscode from 'vscode';
import { isShared, sameUri, uriOf } from '../editor/files';
import type { Hunk, ReviewFile, Snapshot } from '../protocol';
import { addressOf, type Side } from './documents';

export interface Shown {
  file: ReviewFile;
  /** The side whose line numbers the document has. */
  side: Side;
  /** The document is the file itself. */
  inPlace: boolean;
}

export function shownIn(snapshot: Snapshot | undefined, uri: vscode.Uri): Shown | undefined {
  if (!snapshot?.review) return undefined;
  const { files, kind } = snapshot.review;
  const address = addressOf(uri);
  if (address?.conversation === snapshot.conversation) {
    const file = files.find((candidate) => candidate.file === address.file);
    return file && { file, side: address.side, inPlace: false };
  }
  const file = isShared(uri) ? files.find((candidate) => sameUri(uriOf(candidate.file), uri)) : undefined;
  return file && { file, side: kind === 'pending' ? 'before' : 'after', inPlace: true };
}

/** Like `shownIn`, but only where the hunks are drawn, so that a key can't decide what the user does not see. */
export function drawnIn(snapshot: Snapshot | undefined, uri: vscode.Uri): Shown | undefined {
  const shown = shownIn(snapshot, uri);
  return shown?.inPlace && !vscode.workspace.getConfiguration('pinion').get('review.inPlace') ? undefined : shown;
}

export function spanOf(hunk: Hunk, side: Side): { start: number; count: number } {
  return side === 'before'
    ? { start: hunk.oldStart, count: hunk.oldLines }
    : { start: hunk.newStart, count: hunk.newLines };
}

/** A hunk with no lines on this side is put on the line above it. */
export function rangeOf(hunk: Hunk, side: Side): vscode.Range {
  const { start, count } = spanOf(hunk, side);
  const last = Math.max(0, start + count - 1);
  return new vscode.Range(Math.min(start, last), 0, last, 0);
}

export function nearestHunk({ file, side }: Shown, line: number): Hunk | undefined {
  const distance = (hunk: Hunk) => {
    const { start, end } = rangeOf(hunk, side);
    return Math.max(start.line - line, line - end.line, 0);
  };
  return file.hunks.toSorted((a, b) => distance(a) - distance(b))[0];
}
