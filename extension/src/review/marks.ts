// What is drawn on a change: a line of actions above it, and in the file itself a marker.

import * as vscode from 'vscode';
import { checkLabel } from '../bridge';
import { withoutIcons } from '../notify';
import { Owner } from '../owner';
import type { ReviewCheck } from '../protocol';
import { addressOf } from './documents';
import type { ReviewList } from './list';
import { type Place, placesIn, targetOf } from './places';

/** In one file. The keys reach the rest. */
const MOST_LENSES = 200;
const COMMAND_CHARS = 40;

type Look = 'marker' | 'conflict' | 'inserted' | 'removed';

export class Marks extends Owner implements vscode.CodeLensProvider {
  private readonly changed = this.own(new vscode.EventEmitter<void>());
  readonly onDidChangeCodeLenses = this.changed.event;
  private readonly looks: Record<Look, vscode.TextEditorDecorationType> = {
    marker: this.marker('editorInfo.foreground', 'editor.hoverHighlightBackground'),
    conflict: this.marker('editorWarning.foreground', 'editor.rangeHighlightBackground'),
    inserted: this.tint('diffEditor.insertedLineBackground'),
    removed: this.tint('diffEditor.removedLineBackground'),
  };

  constructor(private readonly list: ReviewList) {
    super();
    const redraw = () => {
      this.changed.fire();
      this.decorate();
    };
    this.own(vscode.languages.registerCodeLensProvider('*', this));
    this.own(list.onChange(redraw));
    this.own(vscode.workspace.onDidChangeConfiguration((event) => event.affectsConfiguration('pinion') && redraw()));
    this.own(vscode.window.onDidChangeVisibleTextEditors(() => this.decorate()));
    this.own(vscode.window.tabGroups.onDidChangeTabs(() => this.decorate()));
    this.own(
      vscode.workspace.onDidChangeTextDocument(({ document }) => {
        // Loading a new text moves decorations with the old one. Typing brings a new list of its own.
        if (!document.isDirty && placesIn(list, document.uri).length > 0) this.decorate();
      }),
    );
  }

  provideCodeLenses(document: vscode.TextDocument): vscode.CodeLens[] {
    const places = placesIn(this.list, document.uri);
    return places.slice(0, MOST_LENSES).flatMap((place, index) => {
      const range = document.lineAt(headOf(place, document)).range;
      const notes = place.isInFile || place.conflict ? [] : notesOn(place, index, places.length);
      const commands = [...actionsOn(place, document), ...notes.map((title) => ({ title, command: '' }))];
      return commands.map((command) => new vscode.CodeLens(range, command));
    });
  }

  private decorate(): void {
    for (const editor of vscode.window.visibleTextEditors) {
      const places = placesIn(this.list, editor.document.uri).filter(({ count }) => count > 0);
      for (const [look, type] of Object.entries(this.looks)) {
        const lines = ({ start, count }: Place) => new vscode.Range(start, 0, start + count - 1, 0);
        editor.setDecorations(type, places.filter((place) => lookOf(place, editor) === look).map(lines));
      }
    }
  }

  private marker(colour: string, background: string): vscode.TextEditorDecorationType {
    return this.own(
      vscode.window.createTextEditorDecorationType({
        isWholeLine: true,
        backgroundColor: new vscode.ThemeColor(background),
        borderColor: new vscode.ThemeColor(colour),
        borderStyle: 'solid',
        borderWidth: '0 0 0 2px',
        overviewRulerColor: new vscode.ThemeColor(colour),
        overviewRulerLane: vscode.OverviewRulerLane.Left,
      }),
    );
  }

  private tint(colour: string): vscode.TextEditorDecorationType {
    const backgroundColor = new vscode.ThemeColor(colour);
    return this.own(vscode.window.createTextEditorDecorationType({ isWholeLine: true, backgroundColor }));
  }
}

/** New lines that follow a blank line and end in one can be counted from either, and the diff takes the first. */
function headOf({ head, start, count, isInFile }: Place, document: vscode.TextDocument): number {
  const isBlank = (line: number) => line >= 0 && line < document.lineCount && document.lineAt(line).isEmptyOrWhitespace;
  const slides = !isInFile && head === start && count > 0 && isBlank(start - 1) && isBlank(start + count - 1);
  return Math.min(slides ? head - 1 : head, document.lineCount - 1);
}

/** A diff colours its own lines. A new or deleted file is shown alone, and so needs ours. */
function lookOf({ entry, conflict, isInFile }: Place, { document: { uri } }: vscode.TextEditor): Look | undefined {
  if (conflict) return addressOf(uri)?.side === 'conflicts' ? undefined : 'conflict';
  if (isInFile) return entry.review.kind === 'pending' ? 'marker' : 'inserted';
  const isAlone = vscode.window.tabGroups.all.some(
    ({ activeTab }) =>
      activeTab?.input instanceof vscode.TabInputText && activeTab.input.uri.toString() === uri.toString(),
  );
  if (!isAlone) return undefined;
  return entry.changes?.change === 'deleted' ? 'removed' : 'inserted';
}

function actionsOn(place: Place, document: vscode.TextDocument): vscode.Command[] {
  const { t } = vscode.l10n;
  const { entry, hunk, conflict, isInFile } = place;
  const action = (icon: string, label: string, command: string, tooltip?: string): vscode.Command => ({
    // A lens drops a plain space after an icon.
    title: `$(${icon})\u00a0${label}`,
    command: `pinion.review.${command}`,
    arguments: [targetOf(place)],
    tooltip,
  });
  if (conflict) {
    const isShown = addressOf(document.uri)?.side === 'conflicts';
    const why = `${conflict.path} ${conflict.reason}`;
    return [
      action('warning', isShown ? t('In conflict') : t("Pinion's change is in conflict"), 'openDiff', why),
      action('sync', t('Redo on my version'), 'redo'),
      action('trash', t('Discard'), 'rejectHunk'),
      ...(isShown ? [{ title: t("Red is your version, green is Pinion's"), command: '' }] : []),
    ];
  }
  const key = (letter: string) => (process.platform === 'darwin' ? `⌃⌘${letter}` : `Alt+${letter}`);
  const decisions =
    entry.review.kind === 'pending'
      ? [action('check', t('Accept'), 'acceptHunk', key('Y')), action('close', t('Reject'), 'rejectHunk', key('N'))]
      : [action('check', t('Keep'), 'keepHunk', key('Y')), action('discard', t('Undo'), 'undoHunk', key('N'))];
  if (isInFile) {
    const what = hunk ? `+${hunk.newLines} −${hunk.oldLines}` : fileNote(place);
    return [action('diff', t("Review Pinion's change ({0})", what ?? ''), 'openDiff'), ...decisions];
  }
  return entry.changes?.hunks.length ? [...decisions, action('comment', t('Comment'), 'comment')] : decisions;
}

/** What follows the actions. What holds for the whole file is said once, on its first change. */
function notesOn(place: Place, index: number, total: number): string[] {
  const position = total > 1 ? vscode.l10n.t('{0} of {1}', index + 1, total) : undefined;
  const notes = index > 0 ? [position] : [position, fileNote(place), checkNote(place.entry.review.checks)];
  return notes.filter((note) => note !== undefined);
}

function fileNote({ entry: { changes } }: Place): string | undefined {
  const { t } = vscode.l10n;
  if (!changes || changes.summary) return undefined;
  if (changes.change === 'added') return t('New file');
  if (changes.change === 'deleted') return t('Deleted');
  if (changes.from) return withoutIcons(t('Renamed from {0}', changes.from));
  return changes.hunks.length === 0 ? t('No lines to compare') : undefined;
}

/** There is room for one check, which must not hide one that is outdated or has failed. */
function checkNote(checks: ReviewCheck[]): string | undefined {
  const check =
    checks.findLast(({ isCurrent }) => !isCurrent) ?? checks.findLast(({ passed }) => !passed) ?? checks.at(-1);
  if (!check) return undefined;
  const command = check.command.length > COMMAND_CHARS ? `${check.command.slice(0, COMMAND_CHARS)}…` : check.command;
  return `${checkLabel(check, vscode.l10n.t)}: ${withoutIcons(command)}`;
}
