// Commands that act on the code under the cursor, or send it to the chat.

import * as vscode from 'vscode';
import { labelLines } from './bridge';
import { type Commands, inert } from './notify';
import type { Panel } from './panel/panel';
import type { ActionKind, ActionParams } from './protocol';
import type { Server } from './server/server';
import { fileChip, problemChip, selectionChips, terminalChip } from './editor/context';
import { problemsIn } from './editor/diagnostics';
import { fileOf, linesOf, nameOf, requireEditor } from './editor/files';

export async function startAction(server: Server, panel: Panel, params: ActionParams): Promise<void> {
  const { conversation } = await server.request('pinion/turn/action', params);
  await panel.showConversation(conversation);
}

export function editorCommands(server: Server, panel: Panel): Commands {
  function act(action: ActionKind, instruction?: string, { document, selection } = requireEditor()) {
    const { uri } = document;
    const diagnostics =
      action === 'fix' ? problemsIn(uri, selection) : action === 'fixAll' ? problemsIn(uri) : undefined;
    if (action === 'fixAll' && !diagnostics?.length) throw new Error(vscode.l10n.t('This file has no problems.'));
    return startAction(server, panel, {
      action,
      file: fileOf(uri),
      lines: linesOf(selection),
      diagnostics,
      instruction,
    });
  }

  async function inlineEdit() {
    const editor = requireEditor();
    const place = labelLines(nameOf(editor.document.uri), linesOf(editor.selection));
    const instruction = await vscode.window.showInputBox({
      title: inert(vscode.l10n.t('Edit {0} with Pinion', place)),
      placeHolder: vscode.l10n.t('Describe the change'),
    });
    if (instruction?.trim()) await act('edit', instruction, editor);
  }

  return {
    'pinion.editor.fix': () => act('fix'),
    'pinion.editor.fixAll': () => act('fixAll'),
    'pinion.editor.explain': () => act('explain'),
    'pinion.editor.refactor': () => act('refactor'),
    'pinion.editor.test': () => act('test'),
    'pinion.editor.edit': inlineEdit,
    'pinion.addSelection': () => panel.attach(selectionChips()),
    'pinion.addProblem': () => panel.attach([problemChip()]),
    'pinion.addTerminal': async () => panel.attach([await terminalChip()]),
    'pinion.addFile': (clicked?: vscode.Uri, selected?: unknown) => {
      const uris = Array.isArray(selected) ? (selected as vscode.Uri[]) : [clicked ?? requireEditor().document.uri];
      return panel.attach(uris.map((uri) => fileChip(uri)));
    },
  };
}
