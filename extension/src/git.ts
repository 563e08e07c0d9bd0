// Source Control: a commit message, and a code review's findings as comments.

import * as vscode from 'vscode';
import { startAction } from './editor-commands';
import { uriOf } from './editor/files';
import { type Commands, fenced, offer } from './notify';
import { Owner } from './owner';
import type { Parts } from './parts';
import type { Finding } from './protocol';

/** The part of the built-in Git extension's API that is used here. */
interface GitExtension {
  getAPI(version: 1): { repositories: Repository[] };
}

interface Repository {
  rootUri?: vscode.Uri;
  inputBox: { value: string };
}

export class GitFeatures extends Owner {
  private readonly controller = this.own(
    vscode.comments.createCommentController('pinion.findings', vscode.l10n.t('Pinion code review')),
  );
  private readonly findings = new Map<vscode.CommentThread, Finding>();

  constructor(private readonly parts: Parts) {
    super();
  }

  commands(): Commands {
    return {
      'pinion.git.message': (clicked?: Repository) => this.writeMessage(clicked),
      'pinion.git.review': () => this.review(),
      'pinion.finding.fix': (thread: vscode.CommentThread) => this.fix(thread),
      'pinion.finding.dismiss': (thread: vscode.CommentThread) => this.dismiss(thread),
    };
  }

  private async writeMessage(clicked: Repository | undefined): Promise<void> {
    const git = await vscode.extensions.getExtension<GitExtension>('vscode.git')?.activate();
    const repository = clicked?.inputBox ? clicked : git?.getAPI(1).repositories[0];
    if (!repository) throw new Error(vscode.l10n.t('No Git repository is open.'));
    const { text } = await vscode.window.withProgress({ location: vscode.ProgressLocation.SourceControl }, () =>
      this.parts.server.request('pinion/git/message', { folder: repository.rootUri?.fsPath }),
    );
    repository.inputBox.value = [repository.inputBox.value.trim(), text].filter(Boolean).join('\n\n');
  }

  private async review(): Promise<void> {
    const { assessment, findings, skipped } = await vscode.window.withProgress(
      { location: vscode.ProgressLocation.Notification, title: vscode.l10n.t('Pinion is reviewing your changes…') },
      () => this.parts.server.request('pinion/git/review', {}),
    );
    for (const thread of this.findings.keys()) this.dismiss(thread);
    for (const finding of findings) this.findings.set(this.threadOf(finding), finding);
    const summary = [vscode.l10n.t('Findings: {0}.', findings.length), assessment, ...skipped].join(' ');
    const show = () => vscode.commands.executeCommand('workbench.action.focusCommentsPanel');
    offer('info', summary, findings.length > 0 ? { [vscode.l10n.t('Show')]: show } : {});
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

  private async fix(thread: vscode.CommentThread): Promise<void> {
    const finding = this.findings.get(thread);
    if (!finding) return;
    const { file, severity, message, suggestion } = finding;
    const line = thread.range?.start.line ?? finding.line;
    await startAction(this.parts.server, this.parts.panel, {
      action: 'fix',
      file,
      lines: { first: line, last: line },
      diagnostics: [{ file, line, severity, message }],
      instruction: suggestion ?? undefined,
    });
    this.dismiss(thread);
  }

  private dismiss(thread: vscode.CommentThread): void {
    this.findings.delete(thread);
    thread.dispose();
  }
}
