// The two sides of each file under review, as documents. Saving the proposed side rewords the proposal.

import * as vscode from 'vscode';
import { uriOf } from '../editor/files';
import { Owner } from '../owner';
import type { ReviewTexts } from '../protocol';
import type { Server } from '../server/server';
import type { Session } from '../session';

export const SCHEME = 'pinion-review';

export type Side = keyof ReviewTexts;

export interface Address {
  conversation: string;
  file: string;
  side: Side;
}

export function sideUri({ conversation, file, side }: Address): vscode.Uri {
  const { path } = uriOf(file);
  const query = JSON.stringify({ conversation, file, side });
  // The path is the file's own, so that the editor picks its language and icon.
  return vscode.Uri.from({ scheme: SCHEME, path: path.startsWith('/') ? path : `/${path}`, query });
}

export function addressOf(uri: vscode.Uri): Address | undefined {
  try {
    return uri.scheme === SCHEME ? (JSON.parse(uri.query) as Address) : undefined;
  } catch {
    return undefined;
  }
}

interface Content {
  bytes: Buffer;
  /** Rises only when the text changes, or the editor would refuse to save over a "newer" file. */
  mtime: number;
  /** Rises with each change too: the editor overwrites a newer file unasked if its size is the same. */
  size: number;
}

export class ReviewDocuments extends Owner implements vscode.FileSystemProvider {
  private readonly contents = new Map<string, Content>();
  private readonly changed = this.own(new vscode.EventEmitter<vscode.FileChangeEvent[]>());
  readonly onDidChangeFile = this.changed.event;

  constructor(
    private readonly server: Server,
    private readonly session: Session,
  ) {
    super();
    this.own(vscode.workspace.registerFileSystemProvider(SCHEME, this, { isCaseSensitive: true }));
    this.own(vscode.workspace.onDidCloseTextDocument(({ uri }) => this.contents.delete(uri.toString())));
    this.own(
      session.onChange((event) => {
        if (event && event.type !== 'reviewChanged') return;
        const open = vscode.workspace.textDocuments.filter(({ uri }) => uri.scheme === SCHEME);
        this.changed.fire(open.map(({ uri }) => ({ type: vscode.FileChangeType.Changed, uri })));
      }),
    );
  }

  async stat(uri: vscode.Uri): Promise<vscode.FileStat> {
    const { mtime, size } = await this.fetch(uri);
    const address = addressOf(uri);
    const isEditable =
      address?.side === 'after' && !this.summaryOf(address) && this.session.snapshot?.review?.kind !== 'written';
    const permissions = isEditable ? undefined : vscode.FilePermission.Readonly;
    return { type: vscode.FileType.File, ctime: 0, mtime, size, permissions };
  }

  async readFile(uri: vscode.Uri): Promise<Uint8Array> {
    return (await this.fetch(uri)).bytes;
  }

  async writeFile(uri: vscode.Uri, bytes: Uint8Array): Promise<void> {
    const address = addressOf(uri);
    if (address?.side !== 'after') throw vscode.FileSystemError.NoPermissions(uri);
    const { conversation, file } = address;
    await this.server.request('pinion/review/reword', { conversation, file, text: new TextDecoder().decode(bytes) });
  }

  watch(): vscode.Disposable {
    return vscode.Disposable.from();
  }

  readDirectory = refuse;
  createDirectory = refuse;
  delete = refuse;
  rename = refuse;

  /** An ignored folder has no text, so in the diff of all files it is one line that says what changed. */
  private summaryOf({ conversation, file }: Address): string | undefined {
    const { snapshot } = this.session;
    if (snapshot?.conversation !== conversation) return undefined;
    return snapshot.review?.files.find((under) => under.file === file)?.summary ?? undefined;
  }

  private async fetch(uri: vscode.Uri): Promise<Content> {
    const address = addressOf(uri);
    if (!address) throw vscode.FileSystemError.FileNotFound(uri);
    const { conversation, file, side } = address;
    const summary = this.summaryOf(address);
    const texts = summary
      ? { before: '', after: summary }
      : await this.server.request('pinion/review/read', { conversation, file }).catch(() => undefined);
    const known = this.contents.get(uri.toString());
    // A file that has just left the review keeps its text until its tab has closed.
    if (!texts && known) return known;
    if (!texts) throw vscode.FileSystemError.FileNotFound(uri);
    const settings = vscode.workspace.getConfiguration('files');
    const readsUtf8 = settings.get('encoding') === 'utf8' && !settings.get('autoGuessEncoding');
    // A byte-order mark overrides those settings.
    const bytes = Buffer.from(readsUtf8 ? texts[side] : `\ufeff${texts[side]}`);
    if (known?.bytes.equals(bytes)) return known;
    const size = Math.max(bytes.length, (known?.size ?? -1) + 1);
    const content = { bytes, size, mtime: Math.max(Date.now(), (known?.mtime ?? 0) + 1) };
    this.contents.set(uri.toString(), content);
    return content;
  }
}

function refuse(uri: vscode.Uri): never {
  throw vscode.FileSystemError.NoPermissions(uri);
}
