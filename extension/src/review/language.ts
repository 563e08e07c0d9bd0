// The documents of a review have languages of their own, such as `pinion-typescript`, with the real one's colours.
//
// A language is the only thing that an extension can hang settings on without changing them for the user's other diffs.
// package.json uses it to show a review inline, with lenses and changes of whitespace, and to save it as it is typed.
// Formatters and language servers leave it alone, and so find no errors in a file that is cut off from its project.

import * as vscode from 'vscode';
import { openDocument, uriOf } from '../editor/files';

const PREFIX = 'pinion-';

/** `file` is the real one. A deleted file is shown side by side, since an inline diff has no lenses on its old side. */
export async function useReviewLanguage(
  document: vscode.TextDocument,
  file: string,
  isDeleted: boolean,
): Promise<void> {
  if (document.languageId.startsWith(PREFIX)) return;
  // An untitled file or a notebook's cell has a language that its name does not give.
  const wanted = PREFIX + (isDeleted ? 'deleted' : (openDocument(uriOf(file)) ?? document).languageId);
  const language = (await vscode.languages.getLanguages()).includes(wanted) ? wanted : `${PREFIX}plaintext`;
  await vscode.languages.setTextDocumentLanguage(document, language);
}
