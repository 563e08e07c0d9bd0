// Restoring a checkpoint, and taking that back.

import * as vscode from 'vscode';
import { type Commands, inert, withoutIcons } from './notify';
import type { Parts } from './parts';
import type { RestoreReport } from './protocol';

const LISTED_FILES = 10;

export async function restore(parts: Parts, checkpoint: string): Promise<void> {
  const preview = await parts.server.request('pinion/history/rollback', { checkpoint, preview: true });
  const [files, both] = [vscode.l10n.t('Restore Files'), vscode.l10n.t('Restore Files and Chat')];
  const chosen = await vscode.window.showWarningMessage(
    vscode.l10n.t("Undo Pinion's changes from this turn on? You can redo them."),
    { modal: true, detail: inert([listed(preview.restored), ...cautions(preview)].filter(Boolean).join('\n\n')) },
    files,
    both,
  );
  if (!chosen) return;
  await report(
    parts,
    await parts.server.request('pinion/history/rollback', { checkpoint, rewindChat: chosen === both }),
  );
}

export function historyCommands(parts: Parts): Commands {
  const { server } = parts;
  return {
    'pinion.redo': async () => report(parts, await server.request('pinion/history/redo', {})),
    'pinion.restore': async () => {
      const { checkpoints } = await server.request('pinion/history/list', {});
      if (checkpoints.length === 0) throw new Error(vscode.l10n.t('Pinion has changed no files here yet.'));
      const items = checkpoints.map(({ id, label, time, files }) => ({
        id,
        label: withoutIcons(label),
        description: localTime(time),
        detail: withoutIcons(files.slice(0, LISTED_FILES).join(', ')),
      }));
      const chosen = await vscode.window.showQuickPick(items, {
        placeHolder: vscode.l10n.t('Go back to before which turn?'),
        matchOnDetail: true,
      });
      if (chosen) await restore(parts, chosen.id);
    },
  };
}

export function localTime(time: string): string {
  return new Date(time).toLocaleString(vscode.env.language, { dateStyle: 'medium', timeStyle: 'short' });
}

function listed(paths: string[]): string {
  const more = paths.length - LISTED_FILES;
  return [...paths.slice(0, LISTED_FILES), ...(more > 0 ? [vscode.l10n.t('and {0} more', more)] : [])].join('\n');
}

function cautions({ conflicts, notes }: RestoreReport): string[] {
  return conflicts.length > 0 ? [vscode.l10n.t('Your own text stays in: {0}', listed(conflicts)), ...notes] : notes;
}

async function report({ overview }: Parts, done: RestoreReport): Promise<void> {
  const warnings = cautions(done);
  if (warnings.length > 0) void vscode.window.showWarningMessage(inert(warnings.join(' ')));
  await overview.refreshRedo();
}
