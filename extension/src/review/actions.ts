// What the user can do with a review: open it, move through it, decide and comment.

import * as vscode from 'vscode';
import { nameOf, openDocument, uriOf } from '../editor/files';
import { type Commands, offer } from '../notify';
import { Owner, setContext } from '../owner';
import type { Decision, Hunk, Review, ReviewFile } from '../protocol';
import type { Server } from '../server/server';
import type { Session } from '../session';
import { ReviewDocuments, SCHEME, type Side, sideUri } from './documents';
import { drawnIn, nearestHunk, rangeOf, type Shown, shownIn } from './places';
import { HunkThreads } from './threads';
import { openShadowTerminal } from './try';

export class ReviewActions extends Owner {
  private readonly threads: HunkThreads;

  constructor(
    private readonly server: Server,
    private readonly session: Session,
  ) {
    super();
    this.own(new ReviewDocuments(server, session));
    this.threads = this.own(new HunkThreads(server, session));
    this.own(vscode.window.onDidChangeActiveTextEditor(() => this.setContexts()));
    this.own(
      vscode.workspace.onDidChangeConfiguration((event) => event.affectsConfiguration('pinion') && this.setContexts()),
    );
    this.own(
      session.onChange((event) => {
        if (event && event.type !== 'reviewChanged') return;
        this.setContexts();
        this.closeFinished();
      }),
    );
  }

  commands(): Commands {
    const hunk = (decision: Decision) => (thread?: unknown) => this.decideHunk(decision, thread);
    const file = (decision: Decision) => (uri?: unknown) => this.decide(decision, this.shownAt(uri).file.file);
    return {
      'pinion.review.open': () => this.openAll(),
      'pinion.review.openDiff': (from?: unknown) => this.openFile(this.shownAt(from).file.file),
      'pinion.review.next': () => this.step(1),
      'pinion.review.previous': () => this.step(-1),
      'pinion.review.acceptHunk': hunk('accept'),
      'pinion.review.rejectHunk': hunk('reject'),
      'pinion.review.keepHunk': hunk('accept'),
      'pinion.review.undoHunk': hunk('reject'),
      'pinion.review.acceptFile': file('accept'),
      'pinion.review.rejectFile': file('reject'),
      'pinion.review.acceptAll': () => this.decide('accept'),
      'pinion.review.rejectAll': () => this.decide('reject'),
      'pinion.review.comment': (thread?: unknown) => this.comment(thread),
      'pinion.review.check': () => this.checkAgain(),
      'pinion.review.try': () => this.tryIt(),
    };
  }

  async openAll(): Promise<void> {
    const { files } = this.review();
    if (files.length === 1 && files[0]) return this.openFile(files[0].file);
    const rows = files.map(({ file, change, summary }) => [
      uriOf(file),
      change === 'added' || summary ? undefined : this.side(file, 'before'),
      this.side(file, 'after'),
    ]);
    await vscode.commands.executeCommand('vscode.changes', allTitle(), rows);
  }

  async openFile(path: string, at?: Hunk): Promise<void> {
    const file = this.review().files.find((candidate) => candidate.file === path);
    if (file?.summary) return this.offerWhole(file, file.summary);
    const hunk = at ?? file?.hunks[0];
    const start = hunk && rangeOf(hunk, 'after').start;
    const name = [file?.from, nameOf(uriOf(path))].filter(Boolean).join(' → ');
    const title = hunk
      ? vscode.l10n.t("{0} (Pinion's changes)", name)
      : vscode.l10n.t('{0} (no lines to compare)', name);
    const options = { selection: start && new vscode.Range(start, start) };
    await vscode.commands.executeCommand(
      'vscode.diff',
      this.side(path, 'before'),
      this.side(path, 'after'),
      title,
      options,
    );
  }

  /** Decides one file, or everything. */
  async decide(decision: Decision, file?: string): Promise<void> {
    for (const under of this.review().files) {
      if (file === undefined || under.file === file) await this.saveRewording(under.file);
    }
    await this.server.request('pinion/review/decide', { conversation: this.session.conversation, decision, file });
  }

  async saveRewordings(): Promise<void> {
    for (const { file } of this.session.snapshot?.review?.files ?? []) await this.saveRewording(file);
  }

  /** For what has no text to open, such as an ignored folder. */
  private offerWhole({ path, file }: ReviewFile, summary: string): void {
    // The notification may still be there when another conversation is shown.
    const { conversation } = this.session;
    const decide = (decision: Decision) => () =>
      this.server.request('pinion/review/decide', { conversation, decision, file });
    offer('info', `${path}: ${summary}`, {
      [vscode.l10n.t('Accept')]: decide('accept'),
      [vscode.l10n.t('Reject')]: decide('reject'),
    });
  }

  private async checkAgain(): Promise<void> {
    await this.saveRewordings();
    await this.server.request('pinion/review/check', { conversation: this.session.conversation });
  }

  private async tryIt(): Promise<void> {
    await this.saveRewordings();
    openShadowTerminal(this.server, this.session.conversation);
  }

  private async decideHunk(decision: Decision, thread: unknown): Promise<void> {
    const clicked = this.threads.hunkOf(thread);
    const file = clicked?.file ?? this.shownAt(thread).file.file;
    const known = clicked && this.review().files.find((under) => under.file === file);
    const before = known?.hunks.find(({ id }) => id === clicked?.hunk);
    const reworded = await this.saveRewording(file);
    // A reworded hunk has a new id, but replaces the same lines.
    const hunk = !clicked ? this.hunkAtCursor() : reworded && before ? this.hunkReplacing(file, before) : clicked.hunk;
    await this.server.request('pinion/review/decide', {
      conversation: this.session.conversation,
      decision,
      file,
      hunk,
    });
  }

  private hunkAtCursor(): string | undefined {
    return nearestHunk(this.shownAt(), vscode.window.activeTextEditor?.selection.active.line ?? 0)?.id;
  }

  private hunkReplacing(path: string, old: Hunk): string {
    const hunks = this.review().files.find(({ file }) => file === path)?.hunks ?? [];
    const overlaps = (hunk: Hunk) =>
      hunk.oldStart <= old.oldStart + old.oldLines && old.oldStart <= hunk.oldStart + hunk.oldLines;
    return (hunks.find(overlaps) ?? old).id;
  }

  /** Sends what the user typed into the proposed side, so that a decision is about what they see. */
  private async saveRewording(file: string): Promise<boolean> {
    const document = openDocument(this.side(file, 'after'));
    if (!document?.isDirty) return false;
    if (!(await document.save())) throw new Error(vscode.l10n.t('{0} could not be saved.', nameOf(document.uri)));
    // The event that reports the new hunks may come after the response.
    await this.session.open(this.session.conversation);
    return true;
  }

  private async comment(thread: unknown): Promise<void> {
    const { conversation } = this.session;
    const { file, hunk } = this.threads.hunkOf(thread) ?? { file: this.shownAt().file.file, hunk: this.hunkAtCursor() };
    if (hunk === undefined) return;
    const text = await vscode.window.showInputBox({
      title: vscode.l10n.t('Comment on This Change'),
      placeHolder: vscode.l10n.t('Tell Pinion what to do differently'),
    });
    if (text?.trim()) await this.server.request('pinion/review/comment', { conversation, file, hunk, text });
  }

  /** Goes to the next or previous hunk, on into other files and round the end. */
  private async step(direction: 1 | -1): Promise<void> {
    const files = this.review().files.filter(({ summary }) => !summary);
    const editor = vscode.window.activeTextEditor;
    const shown = editor && drawnIn(this.session.snapshot, editor.document.uri);
    const ordered = (file: ReviewFile) => (direction > 0 ? file.hunks : file.hunks.toReversed());
    if (shown) {
      const { line } = editor.selection.active;
      const next = ordered(shown.file).find((hunk) => (rangeOf(hunk, shown.side).start.line - line) * direction > 0);
      if (next) {
        const range = rangeOf(next, shown.side);
        editor.selection = new vscode.Selection(range.start, range.start);
        editor.revealRange(range, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
        return;
      }
    }
    const file = files.at(shown ? (files.indexOf(shown.file) + direction) % files.length : Math.min(direction, 0));
    if (file) await this.openFile(file.file, ordered(file)[0]);
  }

  private review(): Review {
    const review = this.session.snapshot?.review;
    if (!review) throw new Error(vscode.l10n.t('There are no changes to review.'));
    return review;
  }

  /** The file that a menu's argument names, or else the active editor's. */
  private shownAt(from?: unknown): Shown {
    const named = from instanceof vscode.Uri ? from : (from as { uri?: vscode.Uri } | undefined)?.uri;
    const uri = named ?? vscode.window.activeTextEditor?.document.uri;
    const shown = uri && shownIn(this.session.snapshot, uri);
    if (!shown) throw new Error(vscode.l10n.t('This file has no changes to review.'));
    return shown;
  }

  private side(file: string, side: Side): vscode.Uri {
    return sideUri({ conversation: this.session.conversation, file, side });
  }

  private setContexts(): void {
    const uri = vscode.window.activeTextEditor?.document.uri;
    setContext('hasReview', Boolean(this.session.snapshot?.review));
    setContext('canTry', Boolean(this.session.snapshot?.review?.canTry));
    setContext('hasOutdatedChecks', Boolean(this.session.snapshot?.review?.checks.some(({ isCurrent }) => !isCurrent)));
    const files = this.session.snapshot?.review?.files ?? [];
    // `resourcePath` is the path in the window's form on the desktop, and the URI's path elsewhere.
    setContext(
      'reviewPaths',
      files.map(({ file }) => uriOf(file)).flatMap(({ path, fsPath }) => [path, fsPath]),
    );
    setContext('inReview', Boolean(uri && drawnIn(this.session.snapshot, uri)));
  }

  /** Closes the diffs of what has been decided, unless the user has typed in them. */
  private closeFinished(): void {
    const { snapshot } = this.session;
    const finished = vscode.window.tabGroups.all
      .flatMap((group) => group.tabs)
      .filter(({ input, label, isDirty }) => {
        if (isDirty) return false;
        // The stable API has no type for the tab of a multi-file diff.
        if (!(input instanceof vscode.TabInputTextDiff)) return !snapshot?.review && label.startsWith(allTitle());
        return input.modified.scheme === SCHEME && !shownIn(snapshot, input.modified);
      });
    if (finished.length > 0) void vscode.window.tabGroups.close(finished, true);
  }
}

function allTitle(): string {
  return vscode.l10n.t("Pinion's changes");
}
