// How fast `pinion lsp` answers an editor, and what it costs when left alone.
// Usage: node bench/lsp.mjs PINION. Linux only. Exits with 1 if a target is missed.

import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { fileURLToPath, pathToFileURL } from 'node:url';

const FILES = 6000;
const FUNCTIONS_IN_A_FILE = 40;
const FUNCTIONS_IN_THE_OPEN_FILE = 1000;
const STARTS = 21;
const REQUEST_GAP_MS = 2;
const TOKEN_GAP_MS = 5;
const SETTLE_MS = 3000;
const IDLE_MS = 10_000;

/** An editor with no plug-in, which opens and edits the chat document as it is asked to. */
class Editor extends EventEmitter {
  #input = Buffer.alloc(0);
  #lastId = 0;
  chat = { text: '', version: 1 };

  constructor(pinion, root, env) {
    super();
    this.root = root;
    this.server = spawn(pinion, ['lsp'], { cwd: root, env, stdio: ['pipe', 'pipe', 'inherit'] });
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

/** A model whose reply goes on until Pinion hangs up. */
async function endlessModel() {
  const server = createServer(async (request, response) => {
    request.resume();
    response.setHeader('content-type', 'text/event-stream');
    for (let token = 1; !response.destroyed; token++) {
      const delta = { content: `word${token}${token % 12 ? ' ' : '\n'}` };
      response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta }] })}\n\n`);
      await pause(TOKEN_GAP_MS);
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server;
}

function writeWorkspace(root) {
  const source = (name, count) =>
    Array.from({ length: count }, (_, n) => `export function ${name}_${n}(a: number) {\n  return a + ${n};\n}\n\n`);
  for (let file = 0; file < FILES; file++) {
    const folder = join(root, `part${file % 60}`);
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `file${file}.ts`), source(`f${file}`, FUNCTIONS_IN_A_FILE).join(''));
  }
  writeFileSync(join(root, 'open.ts'), source('open', FUNCTIONS_IN_THE_OPEN_FILE).join(''));
}

async function timed(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

const percentile = (times, share) => times.toSorted((a, b) => a - b)[Math.ceil(times.length * share) - 1];

/** From starting the process to its answer. */
async function timeStarts(start) {
  const times = [];
  for (let run = 0; run < STARTS; run++) {
    let editor;
    times.push(await timed(() => (editor = start()).initialize()));
    await editor.close();
  }
  return times;
}

/** Asks for code actions for as long as the first index is being built. */
async function timeCodeActions(editor) {
  let isIndexed = false;
  editor.on('$/progress', ({ token, value }) => (isIndexed ||= token.includes('index') && value.kind === 'end'));
  await editor.initialize();
  editor.send({ method: 'initialized', params: {} });
  const uri = pathToFileURL(join(editor.root, 'open.ts')).href;
  editor.open(uri);
  await editor.request('workspace/executeCommand', { command: 'pinion.prompt', arguments: ['Talk.'] });
  const times = [];
  while (!isIndexed) {
    const cursor = { line: ((times.length * 37) % FUNCTIONS_IN_THE_OPEN_FILE) * 4 + 1, character: 2 };
    const params = { textDocument: { uri }, range: { start: cursor, end: cursor }, context: { diagnostics: [] } };
    times.push(await timed(() => editor.request('textDocument/codeAction', params)));
    await pause(REQUEST_GAP_MS);
  }
  if (!editor.chat.text.includes('word1 ')) throw new Error('No reply streamed while the index was being built.');
  await editor.request('workspace/executeCommand', { command: 'pinion.cancel' });
  return times;
}

async function idleCpuMs(pid) {
  const threads = () => readdirSync(`/proc/${pid}/task`).map((thread) => `/proc/${pid}/task/${thread}/schedstat`);
  const spent = () => new Map(threads().map((file) => [file, Number(readFileSync(file, 'utf8').split(' ')[0])]));
  await pause(SETTLE_MS);
  const before = spent();
  await pause(IDLE_MS);
  return [...spent()].reduce((sum, [thread, ns]) => sum + ns - (before.get(thread) ?? 0), 0) / 1e6;
}

const [binary] = process.argv.slice(2);
if (!binary || !existsSync(binary)) {
  console.error('Usage: node bench/lsp.mjs PATH_OF_PINION. The path must exist.');
  process.exit(2);
}
const [scratch, model] = [mkdtempSync(join(tmpdir(), 'pinion-bench-')), await endlessModel()];
const start = () =>
  new Editor(resolve(binary), join(scratch, 'workspace'), {
    HOME: join(scratch, 'home'),
    PINION_HOME: join(scratch, 'home/pinion'),
    PINION_PROVIDER: 'openai-chat',
    PINION_BASE_URL: `http://127.0.0.1:${model.address().port}/v1`,
    PINION_MODEL: 'scripted',
  });
let editor;
try {
  writeWorkspace(join(scratch, 'workspace'));
  const starts = await timeStarts(start);
  const actions = await timeCodeActions((editor = start()));
  const rows = [
    [`Start and answer \`initialize\`, median of ${STARTS}`, percentile(starts, 0.5), 20],
    [`A code action while indexing and streaming, median of ${actions.length}`, percentile(actions, 0.5), 5],
    ['The same, 99th percentile', percentile(actions, 0.99), 5],
    [`CPU time in ${IDLE_MS / 1000} idle seconds`, await idleCpuMs(editor.server.pid), 1],
  ];
  console.log('| what | measured | target |\n| --- | --- | --- |');
  for (const [what, ms, target] of rows) console.log(`| ${what} | ${ms.toFixed(2)} ms | ${target} ms |`);
  process.exitCode = rows.every(([, ms, target]) => ms <= target) ? 0 : 1;
} finally {
  await editor?.close();
  model.close();
  rmSync(scratch, { recursive: true, force: true });
}
