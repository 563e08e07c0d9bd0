// How fast `pinion lsp` answers an editor, and what it costs when left alone.
// Usage: node bench/lsp.mjs PINION. Linux only. Exits with 1 if a target is missed.

import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { Editor } from './support/editor.mjs';
import { percentile } from './support/figures.mjs';
import { inScratch } from './support/headless.mjs';
import { endless } from './support/model.mjs';

const FILES = 6000;
const FUNCTIONS_IN_A_FILE = 40;
const FUNCTIONS_IN_THE_OPEN_FILE = 1000;
const STARTS = 21;
const REQUEST_GAP_MS = 2;
const TOKEN_GAP_MS = 5;
const SETTLE_MS = 3000;
const IDLE_MS = 10_000;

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

/** From starting the process to its answer. */
async function timeStarts(scratch) {
  const times = [];
  for (let run = 0; run < STARTS; run++) {
    let editor;
    times.push(await timed(() => (editor = new Editor(scratch)).initialize()));
    await editor.close();
  }
  return times;
}

/** Asks for code actions for as long as the first index is being built. */
async function timeCodeActions(editor) {
  let isIndexed = false;
  editor.indexed.then(() => (isIndexed = true));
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
  if (!editor.chat.text.includes('some words')) throw new Error('No reply streamed while the index was being built.');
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
await inScratch(binary, async (scratch) => {
  writeWorkspace(scratch.workspace);
  const starts = await timeStarts(scratch);
  const editor = new Editor(scratch);
  scratch.model.script(endless('some words\n', TOKEN_GAP_MS));
  try {
    const actions = await timeCodeActions(editor);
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
    await editor.close();
  }
});
