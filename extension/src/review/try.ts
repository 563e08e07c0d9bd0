// "Try it": the user's own shell in a terminal, on the files as the proposal has them.

import * as vscode from 'vscode';
import type { Server } from '../server/server';

export function openShadowTerminal(server: Server, conversation: string): void {
  const { program, cwd, env } = server.launch();
  const folders = (vscode.workspace.workspaceFolders ?? []).filter(({ uri }) => uri.scheme === 'file');
  const others = folders.slice(1).flatMap(({ uri }) => ['--add-dir', uri.fsPath]);
  const terminal = vscode.window.createTerminal({
    name: vscode.l10n.t("Pinion's changes"),
    iconPath: new vscode.ThemeIcon('beaker'),
    shellPath: program,
    shellArgs: ['proposal', '--resume', conversation, ...others, 'shell'],
    cwd,
    env,
    // A restored terminal would start a new shadow, of whatever the conversation holds by then.
    isTransient: true,
  });
  terminal.show();
}
