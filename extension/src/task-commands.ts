// The commands of the view of background tasks.

import * as vscode from 'vscode';
import type { Commands } from './notify';
import type { Parts } from './parts';
import type { Task } from './protocol';

export function taskCommands({ server, tasks, panel, review }: Parts): Commands {
  return {
    'pinion.task.new': async () => {
      const prompt = await vscode.window.showInputBox({
        title: vscode.l10n.t('New Background Task'),
        prompt: vscode.l10n.t('It runs in a private copy of the workspace. You review the result.'),
      });
      if (prompt?.trim()) await tasks.submit(prompt);
    },
    'pinion.task.cancel': ({ id }: Task) => server.request('pinion/task/cancel', { task: id }),
    'pinion.task.retry': ({ id }: Task) => server.request('pinion/task/retry', { task: id }),
    'pinion.task.review': async ({ conversation }: Task) => {
      if (!conversation) return;
      await panel.showConversation(conversation);
      await review.openAll(conversation);
    },
  };
}
