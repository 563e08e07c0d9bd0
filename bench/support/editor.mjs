// An editor with no plug-in, which starts `pinion lsp` and opens and edits the chat document as it is asked to.

import { EventEmitter, once } from 'node:events';
import { readFileSync } from 'node:fs';
import { fileURLToPath, pathToFileURL } from 'node:url';

export class Editor extends EventEmitter {
  #input = Buffer.alloc(0);
  #lastId = 0;
  chat = { text: '', version: 1 };
  /** Settles once the server has reported a build of the index from start to end. */
  indexed = new Promise((resolve) =>
    this.on('$/progress', ({ token, value }) => token.includes('index') && value.kind === 'end' && resolve()),
  );

  constructor({ workspace, startWith }) {
    super();
    this.root = workspace;
    this.server = startWith(['pipe', 'pipe', 'inherit'], 'lsp');
    this.server.stdout.on('data', (data) => this.#read(data));
  }

  initialize() {
    const capabilities = { window: { workDoneProgress: true } };
    return this.request('initialize', { rootUri: pathToFileURL(this.root), capabilities });
  }

  async request(method, params) {
    const id = ++this.#lastId;
    this.send({ id, method, params });
    const [response] = await once(this, `response ${id}`);
    if (response.error) throw new Error(`${method}: ${response.error.message}`);
    return response.result;
  }

  send(message) {
    const body = JSON.stringify({ jsonrpc: '2.0', ...message });
    this.server.stdin.write(`Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
  }

  open(uri) {
    const text = readFileSync(fileURLToPath(uri), 'utf8');
    this.send({ method: 'textDocument/didOpen', params: { textDocument: { uri, languageId: '', version: 1, text } } });
    return text;
  }

  async close() {
    this.server.stdin.end();
    await once(this.server, 'exit');
  }

  #read(data) {
    this.#input = Buffer.concat([this.#input, data]);
    for (let header; (header = /^Content-Length: (\d+)\r\n\r\n/.exec(this.#input.toString('latin1', 0, 40)));) {
      const end = header[0].length + Number(header[1]);
      if (this.#input.length < end) return;
      const message = JSON.parse(this.#input.toString('utf8', header[0].length, end));
      this.#input = this.#input.subarray(end);
      if (!message.method) this.emit(`response ${message.id}`, message);
      else if (message.id === undefined) this.emit(message.method, message.params);
      else this.send({ id: message.id, result: this.#serve(message) });
    }
  }

  #serve({ method, params }) {
    if (method === 'window/showDocument') {
      this.chat.text = this.open(params.uri);
      return { success: true };
    }
    if (method !== 'workspace/applyEdit') return null;
    const [[uri, edits]] = Object.entries(params.edit.changes);
    const lines = this.chat.text.split(/(?<=\n)/);
    const offset = ({ line, character }) => lines.slice(0, line).join('').length + character;
    for (const { range, newText } of edits.reverse()) {
      this.chat.text = this.chat.text.slice(0, offset(range.start)) + newText + this.chat.text.slice(offset(range.end));
    }
    const contentChanges = edits.map(({ range, newText }) => ({ range, text: newText }));
    const textDocument = { uri, version: ++this.chat.version };
    this.send({ method: 'textDocument/didChange', params: { textDocument, contentChanges } });
    return { applied: true };
  }
}
