// The view of MCP servers.

import * as vscode from 'vscode';
import type { Overview } from './overview';
import { Owner, setContext } from './owner';
import type { McpServerStatus, McpState } from './protocol';

export class McpServers extends Owner implements vscode.TreeDataProvider<McpServerStatus> {
  private readonly changed = this.own(new vscode.EventEmitter<void>());
  readonly onDidChangeTreeData = this.changed.event;

  constructor(private readonly overview: Overview) {
    super();
    this.own(vscode.window.registerTreeDataProvider('pinion.mcp', this));
    this.own(
      overview.onChange(() => {
        setContext('hasMcpServers', this.getChildren().length > 0);
        this.changed.fire();
      }),
    );
  }

  getChildren(): McpServerStatus[] {
    return this.overview.current.workspace?.mcpServers ?? [];
  }

  getTreeItem({ name, state, tools, detail }: McpServerStatus): vscode.TreeItem {
    const { t } = vscode.l10n;
    const appearances: Record<McpState, [string, string, string]> = {
      starting: [t('Starting'), 'loading~spin', 'icon.foreground'],
      ready: [tools === 1 ? t('1 tool') : t('{0} tools', tools), 'pass', 'testing.iconPassed'],
      needsSignIn: [t('Needs sign-in'), 'key', 'list.warningForeground'],
      failed: [t('Failed'), 'error', 'list.errorForeground'],
    };
    const [summary, icon, colour] = appearances[state];
    return {
      label: name,
      description: detail ? `${summary} · ${detail}` : summary,
      tooltip: detail || summary,
      iconPath: new vscode.ThemeIcon(icon, new vscode.ThemeColor(colour)),
    };
  }
}
