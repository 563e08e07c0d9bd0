// The open findings of code reviews, as comments on their lines. The server keeps them, and says where they are.

import * as vscode from 'vscode';
import type { CodeActions } from './code-actions';
import { isShared, sameUri, uriOf } from './editor/files';
import { type Commands, fenced } from './notify';
import { Owner } from './owner';
import type { Finding } from './protocol';
import type { Server } from './server/server';

const TYPING_PAUSE_MS = 300;

export class FindingThreads extends Owner {
  private readonly controller = this.own(
    vscode.comments.createCommentController('pinion.findings', vscode.l10n.t('Pinion code review')),
  );
  /** By the finding's id. */
  private readonly threads = new Map<string, vscode.CommentThread>();
  private timer: NodeJS.Timeout | undefined;
  private generation = 0;
  private listsOnTheirWay = 0;

  constructor(
    private readonly server: Server,
    private readonly actions: CodeActions,
  ) {
    super();
    server.whenRunning(() => this.draw());
    server.listen('pinion/finding/changed', () => server.inBackground(this.draw()));
    this.own(vscode.workspace.onDidChangeTextDocument(({ document }) => this.follow(document)));
    this.own(vscode.workspace.onDidOpenTextDocument((document) => this.follow(document)));
    this.own(vscode.workspace.onDidCloseTextDocument((document) => this.follow(document)));
    this.own({ dispose: () => clearTimeout(this.timer) });
  }

  commands(): Commands {
    return {
      'pinion.finding.fix': (thread: vscode.CommentThread) => this.fix(thread),
      'pinion.finding.dismiss': (thread: vscode.CommentThread) => this.dismiss(thread),
    };
  }

  private follow({ uri }: vscode.TextDocument): void {
    // A list that is on its way may have this document's first finding, on a line from before the change.
    const mayHaveFinding =
      this.listsOnTheirWay > 0 || [...this.threads.values()].some((thread) => sameUri(thread.uri, uri));
    if (!isShared(uri) || !mayHaveFinding) return;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.server.inBackground(this.draw()), TYPING_PAUSE_MS);
  }

  private async draw(): Promise<void> {
    const generation = ++this.generation;
    this.listsOnTheirWay++;
    const { findings } = await this.server.request('pinion/finding/list', {}).finally(() => this.listsOnTheirWay--);
    if (generation !== this.generation) return;
    const closed = new Map(this.threads);
    for (const finding of findings) {
      const thread = this.threads.get(finding.id) ?? this.threadOf(finding);
      thread.range = new vscode.Range(finding.line, 0, finding.line, 0);
      this.threads.set(finding.id, thread);
      closed.delete(finding.id);
    }
    for (const [id, thread] of closed) {
      thread.dispose();
      this.threads.delete(id);
    }
  }

  private threadOf({ file, line, severity, message, suggestion }: Finding): vscode.CommentThread {
    const { t } = vscode.l10n;
    const body = new vscode.MarkdownString().appendText(message);
    if (suggestion) body.appendMarkdown(fenced(suggestion));
    const comment = { body, mode: vscode.CommentMode.Preview, author: { name: 'Pinion' } };
    const thread = this.controller.createCommentThread(uriOf(file), new vscode.Range(line, 0, line, 0), [comment]);
    thread.label = { error: t('Error'), warning: t('Warning'), info: t('Note') }[severity];
    thread.canReply = false;
    thread.state = vscode.CommentThreadState.Unresolved;
    thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
    return thread;
  }

  private idOf(thread: vscode.CommentThread): string | undefined {
    return [...this.threads].find(([, known]) => known === thread)?.[0];
  }

  private async fix(thread: vscode.CommentThread): Promise<void> {
    const { findings } = await this.server.request('pinion/finding/list', {});
    const finding = findings.find(({ id }) => id === this.idOf(thread));
    // Another window may have closed it.
    if (!finding) return this.draw();
    const { id, file, line, severity, message, suggestion } = finding;
    await this.actions.start({
      action: 'fix',
      file,
      lines: { first: line, last: line },
      diagnostics: [{ file, line, severity, message }],
      instruction: suggestion ?? undefined,
      finding: id,
    });
  }

  private async dismiss(thread: vscode.CommentThread): Promise<void> {
    const finding = this.idOf(thread);
    if (finding) await this.server.request('pinion/finding/dismiss', { finding });
  }
}
