// What the server says of the workspace as a whole: models, trust, MCP servers and whether there is a redo.

import * as vscode from 'vscode';
import type { Surroundings } from './bridge';
import { isConfigFile } from './editor/files';
import { Owner } from './owner';
import type { Server } from './server/server';

export class Overview extends Owner {
  current: Surroundings;
  private readonly changed = this.own(new vscode.EventEmitter<Surroundings>());
  readonly onChange = this.changed.event;

  constructor(private readonly server: Server) {
    super();
    this.current = { server: server.state, models: null, workspace: null, canRedo: false, hasFolder: hasFolder() };
    this.own(server.onState((state) => this.update({ server: state })));
    this.own(vscode.workspace.onDidChangeWorkspaceFolders(() => this.update({ hasFolder: hasFolder() })));
    server.whenRunning(() => Promise.all([this.refresh(), this.refreshRedo()]));
    server.listen('pinion/workspace/changed', () => server.inBackground(this.refresh()));
    server.listen('pinion/conversation/event', (event) => {
      // A turn ends the chance to redo, and `/undo` reports itself in a notice.
      const kind = 'item' in event ? event.item.kind : undefined;
      if (event.type === 'reset' || kind === 'notice' || (kind === 'turnEnd' && this.current.canRedo))
        server.inBackground(this.refreshRedo());
    });
    this.own(
      vscode.workspace.onDidSaveTextDocument(({ uri }) => {
        if (isConfigFile(uri)) server.inBackground(this.refresh());
      }),
    );
  }

  async refresh(): Promise<void> {
    await Promise.all([
      this.server.request('pinion/model/list', {}).then((models) => this.update({ models })),
      this.server.request('pinion/workspace/inspect', {}).then((workspace) => this.update({ workspace })),
    ]);
  }

  async refreshRedo(): Promise<void> {
    const { canRedo } = await this.server.request('pinion/history/list', {});
    this.update({ canRedo });
  }

  private update(change: Partial<Surroundings>): void {
    this.current = { ...this.current, ...change };
    this.changed.fire(this.current);
  }
}

function hasFolder(): boolean {
  return Boolean(vscode.workspace.workspaceFolders?.length);
}
