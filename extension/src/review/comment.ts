// The box for a comment on a change.

import * as vscode from 'vscode';

export class CommentBox {
  /** What was typed about each change and not sent. */
  private readonly drafts = new Map<string, string>();

  /** The box stays open when the user clicks elsewhere. If it is closed, or sending fails, it has its text next time. */
  async ask(change: string, title: string, send: (text: string) => Promise<unknown>): Promise<void> {
    const box = vscode.window.createInputBox();
    const draft = this.drafts.get(change) ?? '';
    box.title = title;
    box.placeholder = vscode.l10n.t('Tell Pinion what to do differently');
    box.ignoreFocusOut = true;
    box.value = draft;
    box.valueSelection = [draft.length, draft.length];
    const isSent = await new Promise<boolean>((resolve) => {
      box.onDidAccept(() => resolve(true));
      box.onDidHide(() => resolve(false));
      box.show();
    });
    const text = box.value;
    box.dispose();
    this.drafts.set(change, text);
    if (!isSent || !text.trim()) return;
    await send(text);
    this.drafts.delete(change);
  }
}
