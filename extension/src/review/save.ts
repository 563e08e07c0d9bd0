// Pinion's own saves, which write exactly what a document holds.

import * as vscode from 'vscode';
import { nameOf, sameUri } from '../editor/files';
import { waitFor } from './wait';

const AUTO_SAVE_MS = 5000;
const TIDYING = ['files.trimTrailingWhitespace', 'files.insertFinalNewline', 'files.trimFinalNewlines'];

/** The server writes such a file on disk, and the editor loads it from there. */
export function cannotSaveUnformatted(document: vscode.TextDocument): boolean {
  return isReformattedOnSave(document) && !isActive(document);
}

function isReformattedOnSave(document: vscode.TextDocument): boolean {
  const settings = vscode.workspace.getConfiguration(undefined, document);
  const actions = Object.values(settings.get<object | null>('editor.codeActionsOnSave') ?? {});
  return (
    ['editor.formatOnSave', ...TIDYING].some((key) => settings.get(key)) ||
    actions.some((when) => when && when !== 'never')
  );
}

export function saveAsItIs(document: vscode.TextDocument): Promise<void> {
  return saveWith(document, () => {
    if (!isReformattedOnSave(document)) return document.save();
    if (isActive(document)) return vscode.commands.executeCommand('workbench.action.files.saveWithoutFormatting');
    return saveInFront(document);
  });
}

/** Fails if `save` did not save. */
export async function saveWith(document: vscode.TextDocument, save: () => Thenable<unknown>): Promise<void> {
  const { version } = document;
  await save();
  // A save is refused while an auto-save is under way, and typing during one leaves the document dirty.
  if (!(await waitFor(document, () => !document.isDirty || document.version !== version, AUTO_SAVE_MS))) {
    throw new Error(vscode.l10n.t('{0} could not be saved.', nameOf(document.uri)));
  }
}

function isActive(document: vscode.TextDocument): boolean {
  if (vscode.window.activeTextEditor?.document !== document) return false;
  const input = vscode.window.tabGroups.activeTabGroup.activeTab?.input;
  return !(input instanceof vscode.TabInputTextDiff) || sameUri(input.modified, document.uri);
}

/** Only the active editor can be saved without formatting, so the document comes to the front for a moment. */
async function saveInFront(document: vscode.TextDocument): Promise<void> {
  const tab = vscode.window.tabGroups.activeTabGroup.activeTab;
  await vscode.window.showTextDocument(document, { preview: false });
  await vscode.commands.executeCommand('workbench.action.files.saveWithoutFormatting');
  if (tab) await vscode.commands.executeCommand('workbench.action.openPreviousRecentlyUsedEditorInGroup');
}
