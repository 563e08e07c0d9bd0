// The status bar item, the view's badge, and notices for what the user can't see.

import * as vscode from 'vscode';
import type { ServerState } from './bridge';
import { offer } from './notify';
import { Owner, setContext } from './owner';
import type { Parts } from './parts';
import type { EventNotification } from './protocol';

export class StatusDisplay extends Owner {
  private readonly item = this.own(vscode.window.createStatusBarItem('pinion', vscode.StatusBarAlignment.Right, 100));
  /** The conversation of each open question, whether or not it is the one on show. */
  private readonly questions = new Map<string, string>();

  constructor(private readonly parts: Parts) {
    super();
    const { server, session, panel } = parts;
    this.item.name = 'Pinion';
    this.own(server.onState((state) => this.serverChanged(state)));
    this.own(panel.onVisibility(() => this.draw()));
    this.own(
      session.onChange((event) => {
        if (!event || event.type === 'statusChanged' || event.type === 'reviewChanged') this.draw();
      }),
    );
    server.listen('pinion/conversation/event', (event) => this.trackQuestions(event));
    this.draw();
    this.item.show();
  }

  private serverChanged(state: ServerState): void {
    this.questions.clear();
    this.draw();
    // The server shows a config error itself.
    if (!('message' in state) || state.kind === 'misconfigured' || this.parts.panel.isVisible) return;
    const run = (command: string) => () => vscode.commands.executeCommand(command);
    offer('error', state.message, {
      [vscode.l10n.t('Restart')]: run('pinion.restart'),
      ...(state.kind === 'missing'
        ? { [vscode.l10n.t('Open Settings')]: run('pinion.openSettings') }
        : { [vscode.l10n.t('Show Log')]: run('pinion.showLog') }),
    });
  }

  private trackQuestions(event: EventNotification): void {
    const { panel, session } = this.parts;
    const { conversation } = event;
    if (event.type === 'questionAsked') {
      this.questions.set(`${conversation}/${event.question.id}`, conversation);
      if (!panel.isVisible || conversation !== session.snapshot?.conversation) {
        offer('info', vscode.l10n.t('Pinion needs your answer: {0}', event.question.title), {
          [vscode.l10n.t('Show')]: () => panel.showConversation(conversation),
        });
      }
      this.draw();
    } else if (event.type === 'questionClosed') {
      this.questions.delete(`${conversation}/${event.id}`);
      this.draw();
    }
  }

  private draw(): void {
    const { server, session, panel } = this.parts;
    const [asking] = this.questions.values();
    const files = session.snapshot?.review?.files.length ?? 0;
    const busy = server.state.kind === 'running' && (session.snapshot?.status.busy ?? false);
    if ('message' in server.state) {
      this.show('error', vscode.l10n.t('Stopped'), 'pinion.open', 'error');
    } else if (asking) {
      const command = { title: '', command: 'pinion.showConversation', arguments: [asking] };
      this.show('bell-dot', vscode.l10n.t('Needs your answer'), command, 'warning');
    } else if (busy) {
      this.show('loading~spin', vscode.l10n.t('Working'), 'pinion.open');
    } else if (files > 0) {
      this.show('diff-multiple', vscode.l10n.t('{0} to review', files), 'pinion.review.open');
    } else {
      this.show('sparkle', '', 'pinion.open');
    }
    setContext('busy', busy);
    panel.setBadge({ value: this.questions.size, tooltip: vscode.l10n.t('Needs your answer') });
  }

  private show(icon: string, state: string, command: string | vscode.Command, level?: 'warning' | 'error'): void {
    const label = state ? `Pinion: ${state}` : 'Pinion';
    this.item.text = `$(${icon}) ${label}`;
    this.item.accessibilityInformation = { label };
    this.item.tooltip = this.parts.session.snapshot?.status.model ?? label;
    this.item.command = command;
    this.item.backgroundColor = level && new vscode.ThemeColor(`statusBarItem.${level}Background`);
  }
}
