import * as vscode from 'vscode';

/** Something that holds listeners, views or commands, and lets go of them together. */
export class Owner implements vscode.Disposable {
  private readonly owned: vscode.Disposable[] = [];

  protected own<T extends vscode.Disposable>(disposable: T): T {
    this.owned.push(disposable);
    return disposable;
  }

  dispose(): void {
    for (const disposable of this.owned.splice(0).reverse()) disposable.dispose();
  }
}

/** Sets a key for the `when` clauses of package.json. */
export function setContext(key: string, value: unknown): void {
  void vscode.commands.executeCommand('setContext', `pinion.${key}`, value);
}
