// What goes with a message: where the user is, and what they send to the chat.

import * as vscode from 'vscode';
import { type ActiveFile, type Chip, labelLines } from '../bridge';
import type { EditorContext, Lines } from '../protocol';
import { problemsIn } from './diagnostics';
import { activeEditor, fileOf, isShared, linesOf, nameOf, requireEditor } from './files';

const TERMINAL_CHARS = 100_000;

function selectedLines({ selection }: vscode.TextEditor): Lines | null {
  return selection.isEmpty ? null : linesOf(selection);
}

export function activeFile(): ActiveFile | null {
  const editor = activeEditor();
  return editor ? { name: nameOf(editor.document.uri), selection: selectedLines(editor) } : null;
}

export function editorContext(): EditorContext | undefined {
  const editor = activeEditor();
  if (!editor) return undefined;
  const { document, selection } = editor;
  const lines = selectedLines(editor);
  return {
    file: fileOf(document.uri),
    line: selection.active.line,
    selection: lines ? { lines, text: document.getText(selection) } : undefined,
  };
}

export function fileChip(uri: vscode.Uri, lines: Lines | null = null): Chip {
  return { label: labelLines(nameOf(uri), lines), attachment: { kind: 'file', file: fileOf(uri), lines } };
}

function textChip(label: string, text: string): Chip {
  return { label, attachment: { kind: 'text', label, text } };
}

export function droppedChips(uris: string[]): Chip[] {
  return (
    uris
      .map((text) => vscode.Uri.parse(text))
      // The window names a remote file by a scheme that the host, which runs beside the file, does not use.
      .map((uri) => (uri.scheme === 'vscode-remote' ? vscode.Uri.file(uri.path) : uri))
      .filter(isShared)
      .map((uri) => fileChip(uri))
  );
}

export function selectionChips(): Chip[] {
  const editor = activeEditor();
  const lines = editor && selectedLines(editor);
  return lines ? [fileChip(editor.document.uri, lines)] : [];
}

/** The problems under the cursor, or else all of the file's. */
export function problemChip(): Chip {
  const { document, selection } = requireEditor();
  const here = problemsIn(document.uri, selection);
  const problems = here.length > 0 ? here : problemsIn(document.uri);
  if (problems.length === 0) throw new Error(vscode.l10n.t('This file has no problems.'));
  const path = vscode.workspace.asRelativePath(document.uri);
  const lines = problems.map(({ line, severity, message, source }) =>
    `${path}:${line + 1}: ${severity}: ${message} ${source ?? ''}`.trim(),
  );
  return textChip(vscode.l10n.t('Problems in {0}', nameOf(document.uri)), lines.join('\n'));
}

/** The terminal's selection, or else its last command. The stable API gives both only by way of the clipboard. */
export async function terminalChip(): Promise<Chip> {
  const { clipboard } = vscode.env;
  const saved = await clipboard.readText();
  try {
    await clipboard.writeText('');
    for (const command of ['copySelection', 'copyLastCommandAndLastCommandOutput']) {
      await vscode.commands.executeCommand(`workbench.action.terminal.${command}`);
      const text = await clipboard.readText();
      if (text.trim()) return textChip(vscode.l10n.t('Terminal output'), text.slice(-TERMINAL_CHARS));
    }
  } finally {
    await clipboard.writeText(saved);
  }
  throw new Error(vscode.l10n.t('Select some text in the terminal first.'));
}
