// A mark on the lines that Pinion is working on.

import * as vscode from 'vscode';
import { Owner } from '../owner';
import type { Lines } from '../protocol';
import { sameUri } from './files';

const LABEL_CHARS = 60;

export class ProgressMark extends Owner {
  private readonly tint = this.own(
    vscode.window.createTextEditorDecorationType({
      isWholeLine: true,
      backgroundColor: new vscode.ThemeColor('editor.rangeHighlightBackground'),
      borderColor: new vscode.ThemeColor('progressBar.background'),
      borderStyle: 'solid',
      borderWidth: '0 0 0 2px',
    }),
  );
  private readonly label = this.own(
    vscode.window.createTextEditorDecorationType({
      after: { color: new vscode.ThemeColor('textLink.foreground'), fontStyle: 'italic', margin: '0 0 0 2em' },
    }),
  );
  private state: string | undefined;

  constructor(
    private readonly uri: vscode.Uri,
    private lines: Lines,
    private readonly conversation: string,
  ) {
    super();
    this.own(vscode.window.onDidChangeVisibleTextEditors(() => this.draw()));
    this.own(vscode.workspace.onDidChangeTextDocument((event) => this.follow(event)));
  }

  get isShown(): boolean {
    return this.state !== undefined;
  }

  /** Says what Pinion is doing. With nothing, the mark is hidden. */
  show(state: string | undefined): void {
    if (state === this.state) return;
    this.state = state;
    this.draw();
  }

  private follow({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
    if (!sameUri(document.uri, this.uri)) return;
    for (const { range, text } of contentChanges) {
      const added = text.split('\n').length - 1 - (range.end.line - range.start.line);
      const moved = (line: number) => {
        const isAbove = range.end.line < line || (range.end.line === line && range.end.character === 0);
        return isAbove ? line + added : Math.min(line, range.end.line + added);
      };
      this.lines = { first: moved(this.lines.first), last: moved(this.lines.last) };
    }
    if (this.isShown) this.draw();
  }

  private draw(): void {
    for (const editor of vscode.window.visibleTextEditors) {
      const { document } = editor;
      if (!sameUri(document.uri, this.uri)) continue;
      const lineAt = (line: number) => document.lineAt(Math.min(line, document.lineCount - 1)).range;
      const first = lineAt(this.lines.first);
      const whole = first.union(lineAt(this.lines.last));
      const contentText = `Pinion: ${this.state?.replace(/\s+/g, ' ').slice(0, LABEL_CHARS)}…`;
      const label = { range: first, hoverMessage: this.links(), renderOptions: { after: { contentText } } };
      editor.setDecorations(this.tint, this.isShown ? [whole] : []);
      editor.setDecorations(this.label, this.isShown ? [label] : []);
    }
  }

  private links(): vscode.MarkdownString {
    const commands = { 'pinion.act.stop': vscode.l10n.t('Stop'), 'pinion.showConversation': vscode.l10n.t('Show') };
    const parameters = encodeURIComponent(JSON.stringify([this.conversation]));
    const links = Object.entries(commands).map(([command, title]) => `[${title}](command:${command}?${parameters})`);
    const text = new vscode.MarkdownString(`Pinion: ${links.join(' · ')}`);
    text.isTrusted = { enabledCommands: Object.keys(commands) };
    return text;
  }
}
