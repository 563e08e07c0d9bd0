// The problems that the editor shows, as the protocol has them.

import * as vscode from 'vscode';
import type { Diagnostic, DiagnosticsParams, DiagnosticsResponse, Severity } from '../protocol';
import { fileOf, isShared, sameUri, uriOf } from './files';

const MOST_DIAGNOSTICS = 1000;
/** How long a language's own server has to withdraw a problem that an edit may have mended. */
const WITHDRAWAL_MS = 6000;
/** How long it has to report a new problem in a file that had none. */
const ARRIVAL_MS = 1500;
/** Servers report in stages, such as syntax and then types. */
const QUIET_MS = 600;

const SEVERITIES: Severity[] = ['error', 'warning', 'info'];

/** The open documents whose text has changed since their problems were last reported. */
const unchecked = new Set<string>();

export function watchChecks(): vscode.Disposable {
  return vscode.Disposable.from(
    vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      if (contentChanges.length > 0) unchecked.add(document.uri.toString());
    }),
    vscode.workspace.onDidCloseTextDocument(({ uri }) => unchecked.delete(uri.toString())),
    vscode.languages.onDidChangeDiagnostics(({ uris }) => uris.forEach((uri) => unchecked.delete(uri.toString()))),
  );
}

/** A file's problems, or those on some of its lines. Hints are left out. */
export function problemsIn(uri: vscode.Uri, range?: vscode.Range): Diagnostic[] {
  return vscode.languages.getDiagnostics(uri).flatMap((diagnostic) => {
    const severity = SEVERITIES[diagnostic.severity];
    const { start, end } = diagnostic.range;
    if (!severity || (range && (end.line < range.start.line || start.line > range.end.line))) return [];
    const code = typeof diagnostic.code === 'object' ? diagnostic.code.value : diagnostic.code;
    const source = code === undefined ? diagnostic.source : `${diagnostic.source ?? ''}(${code})`;
    return [{ file: fileOf(uri), line: start.line, severity, message: diagnostic.message, source }];
  });
}

export async function diagnostics({ files, settle }: DiagnosticsParams): Promise<DiagnosticsResponse> {
  const uris = () =>
    files.length > 0
      ? files.map(uriOf)
      : vscode.languages.getDiagnostics().flatMap(([uri]) => (isShared(uri) ? uri : []));
  const collect = () => uris().flatMap((uri) => problemsIn(uri));
  if (settle) await settled(files.map(uriOf), collect().length > 0 ? WITHDRAWAL_MS : ARRIVAL_MS);
  const worstFirst = collect().sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
  return {
    diagnostics: worstFirst.slice(0, MOST_DIAGNOSTICS),
    unchecked: files.filter((file) => unchecked.has(uriOf(file).toString())),
  };
}

function settled(uris: vscode.Uri[], patience: number): Promise<void> {
  return new Promise((resolve) => {
    const deadline = setTimeout(finish, patience);
    let quiet: NodeJS.Timeout | undefined;
    const listener = vscode.languages.onDidChangeDiagnostics((event) => {
      if (uris.length > 0 && !event.uris.some((changed) => uris.some((uri) => sameUri(uri, changed)))) return;
      clearTimeout(quiet);
      quiet = setTimeout(finish, QUIET_MS);
    });
    function finish() {
      clearTimeout(deadline);
      clearTimeout(quiet);
      listener.dispose();
      resolve();
    }
  });
}
