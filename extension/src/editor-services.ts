// Answers the server's requests for what only the editor knows or can do.

import * as vscode from 'vscode';
import type { Place } from './protocol';
import { cannotSaveUnformatted, saveAsItIs } from './review/save';
import type { Server } from './server/server';
import { diagnostics } from './editor/diagnostics';
import { fileOf, isShared, openDocument, uriOf } from './editor/files';

export function serveEditor(server: Server): void {
  server.handle('pinion/editor/diagnostics', diagnostics);

  server.handle('pinion/editor/save', async ({ files }) => {
    for (const file of files) {
      const document = openDocument(uriOf(file));
      if (document?.isDirty) await saveAsItIs(document);
    }
    return {};
  });

  server.handle('pinion/editor/reformats', ({ files }) => {
    const documents = files.flatMap((file) => openDocument(uriOf(file)) ?? []);
    return Promise.resolve({ files: documents.filter(cannotSaveUnformatted).map(({ uri }) => fileOf(uri)) });
  });

  server.handle('pinion/editor/locate', async (place) => {
    const [definitions, references] = await Promise.all([
      locate('vscode.executeDefinitionProvider', place),
      locate('vscode.executeReferenceProvider', place),
    ]);
    return { definitions, references };
  });

  server.handle('pinion/editor/rename', async ({ place, newName }) => {
    const edit = await askProvider<vscode.WorkspaceEdit>('vscode.executeDocumentRenameProvider', place, newName);
    const edits = (edit?.entries() ?? []).flatMap(([uri, changes]) =>
      changes.map(({ range, newText }) => ({
        start: placeOf(uri, range.start),
        endLine: range.end.line,
        endCharacter: range.end.character,
        text: newText,
      })),
    );
    return { edits };
  });
}

async function askProvider<T>(command: string, place: Place, ...rest: unknown[]): Promise<T | undefined> {
  const { uri } = await vscode.workspace.openTextDocument(uriOf(place.file));
  return vscode.commands.executeCommand<T>(command, uri, new vscode.Position(place.line, place.character), ...rest);
}

async function locate(command: string, place: Place): Promise<Place[]> {
  const found = (await askProvider<(vscode.Location | vscode.LocationLink)[]>(command, place)) ?? [];
  return found
    .map((at) => ('uri' in at ? at : { uri: at.targetUri, range: at.targetSelectionRange ?? at.targetRange }))
    .filter(({ uri }) => isShared(uri))
    .map(({ uri, range }) => placeOf(uri, range.start));
}

function placeOf(uri: vscode.Uri, { line, character }: vscode.Position): Place {
  return { file: fileOf(uri), line, character };
}
