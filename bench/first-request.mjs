// The size of a first request that holds the repository map, as an editor's does once the index is ready.
// Usage: node bench/first-request.mjs PINION FOLDER [TASK]

import { once } from 'node:events';
import { cpSync, existsSync } from 'node:fs';
import { say } from '../tests/vscode/support/model.mjs';
import { Editor } from './support/editor.mjs';
import { inScratch } from './support/headless.mjs';

const [pinion, folder, task = 'parse an ISO date with a time zone'] = process.argv.slice(2);
if (!folder || !existsSync(folder)) {
  console.error(
    'Usage: node bench/first-request.mjs PINION FOLDER [TASK]. The folder must hold over 512 source files.',
  );
  process.exit(2);
}
await inScratch(pinion, async (scratch) => {
  cpSync(folder, scratch.workspace, { recursive: true, verbatimSymlinks: true });
  const editor = new Editor(scratch);
  try {
    await editor.initialize();
    editor.send({ method: 'initialized', params: {} });
    await editor.indexed;
    const asked = new Promise((resolve) => scratch.model.script((send) => resolve(say('done')(send))));
    const arrived = once(scratch.model.server, 'request');
    await editor.request('workspace/executeCommand', { command: 'pinion.prompt', arguments: [task] });
    const [[{ headers }]] = await Promise.all([arrived, asked]);
    if (!scratch.model.heard.includes('Files that may bear')) throw new Error('The request holds no map.');
    const [{ messages, tools }] = scratch.model.requests;
    const fixed = Buffer.byteLength(JSON.stringify([messages[0], tools]));
    console.log(`${headers['content-length']} bytes, of which the system text and the tools are ${fixed}`);
  } finally {
    await editor.close();
  }
});
