// Between the protocol's files and lines, and VS Code's URIs and ranges.

import * as path from 'node:path';
import * as vscode from 'vscode';
import type { Lines } from '../protocol';

/** Whether the server has this document. A cell with a query is of another version of its notebook, such as Git's. */
export function isShared({ scheme, query }: vscode.Uri): boolean {
  return scheme === 'file' || scheme === 'untitled' || (scheme === 'vscode-notebook-cell' && !query);
}

export function isConfigFile(uri: vscode.Uri): boolean {
  return /\/(config|\.?mcp)\.json$/.test(uri.path);
}

export function fileOf(uri: vscode.Uri): string {
  return uri.scheme === 'file' ? uri.fsPath : uri.toString();
}

export function uriOf(file: string): vscode.Uri {
  return path.isAbsolute(file) ? vscode.Uri.file(file) : vscode.Uri.parse(file);
}

export function nameOf(uri: vscode.Uri): string {
  return path.posix.basename(uri.path);
}

export function sameUri(a: vscode.Uri, b: vscode.Uri): boolean {
  return a.toString() === b.toString();
}

export function openDocument(uri: vscode.Uri): vscode.TextDocument | undefined {
  return vscode.workspace.textDocuments.find((document) => sameUri(document.uri, uri));
}

/** A selection that ends at the start of a line does not include that line. */
export function linesOf({ start, end }: vscode.Range): Lines {
  return { first: start.line, last: end.character === 0 && end.line > start.line ? end.line - 1 : end.line };
}

/** The editor of a file that the server can see. */
export function activeEditor(): vscode.TextEditor | undefined {
  const editor = vscode.window.activeTextEditor;
  return editor && isShared(editor.document.uri) ? editor : undefined;
}

export function requireEditor(): vscode.TextEditor {
  const editor = activeEditor();
  if (!editor) throw new Error(vscode.l10n.t('Open a file first.'));
  return editor;
}

/** Opens a `file`, or a path as a model wrote it. */
export async function openPlace(place: string, line?: number): Promise<void> {
  const uri = await findPlace(place);
  if (!uri) throw new Error(vscode.l10n.t('{0} is not in this workspace.', place));
  if (uri.scheme === 'file' && (await vscode.workspace.fs.stat(uri)).type & vscode.FileType.Directory) {
    await vscode.commands.executeCommand('revealInExplorer', uri);
    return;
  }
  const selection = line === undefined ? undefined : new vscode.Range(line, 0, line, 0);
  await vscode.commands.executeCommand('vscode.open', uri, { selection });
}

async function findPlace(place: string): Promise<vscode.Uri | undefined> {
  if (place.startsWith('untitled:')) return openDocument(uriOf(place))?.uri;
  const folders = (vscode.workspace.workspaceFolders ?? []).map(({ uri }) => uri.fsPath);
  // Even looking at a UNC path makes Windows sign in to its host, so only a root may name one.
  const isRemoteShare = /^[/\\]{2}/.test(place) && !folders.some((folder) => place.startsWith(folder + path.sep));
  if (isRemoteShare) return undefined;
  for (const file of path.isAbsolute(place) ? [place] : folders.map((folder) => path.join(folder, place))) {
    const uri = vscode.Uri.file(file);
    if (await exists(uri)) return uri;
  }
  if (path.isAbsolute(place) || /[*?[\]{}]/.test(place)) return undefined;
  return (await vscode.workspace.findFiles(`**/${place}`, '**/node_modules/**', 1))[0];
}

export function exists(uri: vscode.Uri): Thenable<boolean> {
  return vscode.workspace.fs.stat(uri).then(
    () => true,
    () => false,
  );
}

export async function openText(content: string, language = 'plaintext'): Promise<void> {
  await vscode.window.showTextDocument(await vscode.workspace.openTextDocument({ content, language }));
}
