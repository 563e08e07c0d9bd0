// A bar with Accept and Reject under each hunk, in the diff editor and in the file itself.
//
// They are comment threads: the diff gutter's menu is a proposed API, and CodeLens is off in diffs by default.

import * as vscode from 'vscode';
import { checkLabel } from '../bridge';
import { fenced } from '../notify';
import { Owner } from '../owner';
import type { Hunk, ReviewCheck, ReviewTexts } from '../protocol';
import type { Server } from '../server/server';
import type { Session } from '../session';
import type { Side } from './documents';
import { drawnIn, rangeOf, type Shown, shownIn, spanOf } from './places';

/** In one file. The keys and the title bar reach the rest. */
const MOST_THREADS = 100;
const PREVIEW_LINES = 40;

interface Bar {
  thread: vscode.CommentThread;
  file: string;
  hunk: string;
  preview: string;
}

interface Wanted {
  editor: vscode.TextEditor;
  shown: Shown;
  /** Both sides by line, for a file that is reviewed in place. */
  lines?: Record<Side, string[]>;
}

export class HunkThreads extends Owner {
  private readonly controller = this.own(
    vscode.comments.createCommentController('pinion.review', vscode.l10n.t("Pinion's changes")),
  );
  private readonly tints = { before: this.tint('removed'), after: this.tint('inserted') };
  private bars = new Map<string, Bar>();
  private generation = 0;

  constructor(
    private readonly server: Server,
    private readonly session: Session,
  ) {
    super();
    const redraw = () => server.inBackground(this.draw());
    this.own(session.onChange((event) => (!event || event.type === 'reviewChanged') && redraw()));
    this.own(vscode.window.onDidChangeVisibleTextEditors(redraw));
    this.own(vscode.workspace.onDidChangeConfiguration((event) => event.affectsConfiguration('pinion') && redraw()));
    this.own(
      vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
        // A reload moves the threads with the old text. Typing brings a `reviewChanged` of its own.
        if (contentChanges.length > 0 && !document.isDirty && shownIn(session.snapshot, document.uri)) redraw();
      }),
    );
  }

  hunkOf(thread: unknown): { file: string; hunk: string } | undefined {
    return [...this.bars.values()].find((bar) => bar.thread === thread);
  }

  private tint(change: string): vscode.TextEditorDecorationType {
    return this.own(
      vscode.window.createTextEditorDecorationType({
        isWholeLine: true,
        backgroundColor: new vscode.ThemeColor(`diffEditor.${change}LineBackground`),
        overviewRulerColor: new vscode.ThemeColor('editorOverviewRuler.modifiedForeground'),
      }),
    );
  }

  private async draw(): Promise<void> {
    const generation = ++this.generation;
    const editors = vscode.window.visibleTextEditors;
    const wanted = await Promise.all(editors.map((editor) => this.wantedIn(editor)));
    if (generation !== this.generation) return;
    const stale = this.bars;
    this.bars = new Map();
    editors.forEach((editor, index) => {
      const here = wanted[index];
      for (const side of ['before', 'after'] as const) {
        const hunks = here?.lines && here.shown.side === side ? here.shown.file.hunks : [];
        const ranges = hunks.filter((hunk) => spanOf(hunk, side).count > 0).map((hunk) => rangeOf(hunk, side));
        editor.setDecorations(this.tints[side], ranges);
      }
      here?.shown.file.hunks.slice(0, MOST_THREADS).forEach((hunk, place) => this.drawBar(here, hunk, place, stale));
    });
    for (const [key, { thread }] of stale) if (!this.bars.has(key)) thread.dispose();
  }

  private async wantedIn(editor: vscode.TextEditor): Promise<Wanted | undefined> {
    const shown = drawnIn(this.session.snapshot, editor.document.uri);
    if (!shown || shown.file.summary) return undefined;
    if (!shown.inPlace) return shown.side === 'after' ? { editor, shown } : undefined;
    const params = { conversation: this.session.conversation, file: shown.file.file };
    const { before, after }: ReviewTexts = await this.server.request('pinion/review/read', params);
    return { editor, shown, lines: { before: before.split(/\r?\n/), after: after.split(/\r?\n/) } };
  }

  private drawBar({ editor, shown, lines }: Wanted, hunk: Hunk, place: number, stale: Map<string, Bar>): void {
    const { uri } = editor.document;
    const key = `${uri.toString()} ${hunk.id}`;
    if (this.bars.has(key)) return;
    const range = rangeOf(hunk, shown.side);
    const preview = lines ? previewOf(hunk, shown.side, lines) : '';
    const known = stale.get(key);
    const thread = known?.thread ?? this.controller.createCommentThread(uri, range, []);
    if (!known) {
      thread.canReply = false;
      thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
    }
    // A thread with no comment would have a button that deletes it, which looks like a way to reject.
    if (preview !== known?.preview) thread.comments = [commentOf(preview, shown.side, editor.document.languageId)];
    thread.range = range;
    thread.contextValue = this.session.snapshot?.review?.kind;
    const position = vscode.l10n.t('Change {0} of {1}', place + 1, shown.file.hunks.length);
    const check = mostTelling(this.session.snapshot?.review?.checks ?? []);
    const header = check ? ` · ${checkLabel(check, vscode.l10n.t)}: ${check.command}` : '';
    thread.label = `${position} · +${hunk.newLines} −${hunk.oldLines}${header}`;
    this.bars.set(key, { thread, file: shown.file.file, hunk: hunk.id, preview });
  }
}

/** A bar has room for one check, which must not hide one that is outdated or has failed. */
function mostTelling(checks: ReviewCheck[]): ReviewCheck | undefined {
  return checks.findLast(({ isCurrent }) => !isCurrent) ?? checks.findLast(({ passed }) => !passed) ?? checks.at(-1);
}

function commentOf(preview: string, inFile: Side, language: string): vscode.Comment {
  const { t } = vscode.l10n;
  const mode = vscode.CommentMode.Preview;
  if (!preview) {
    const modifier = process.platform === 'darwin' ? '⌃⌘' : 'Alt+';
    return { mode, body: '', author: { name: 'Pinion' }, label: t('{0}Y accept · {0}N reject · {0}J next', modifier) };
  }
  const name = inFile === 'before' ? t('Pinion proposes') : t('Before Pinion');
  return { mode, body: new vscode.MarkdownString(fenced(preview, language)), author: { name } };
}

/** The lines of a hunk that the file does not hold. */
function previewOf(hunk: Hunk, inFile: Side, lines: Record<Side, string[]>): string {
  const side = inFile === 'before' ? 'after' : 'before';
  const { start, count } = spanOf(hunk, side);
  const shown = lines[side].slice(start, start + Math.min(count, PREVIEW_LINES));
  if (count > PREVIEW_LINES) shown.push(vscode.l10n.t('… {0} more lines are in the diff', count - PREVIEW_LINES));
  return shown.join('\n');
}
