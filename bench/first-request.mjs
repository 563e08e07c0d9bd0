// The size of a first request that holds the repository map, as an editor's does once the index is ready.
// Usage: node bench/first-request.mjs PINION FOLDER [TASK]

import { cpSync, existsSync } from 'node:fs';
import { Editor } from './support/editor.mjs';
import { inScratch } from './support/headless.mjs';
import { say } from './support/model.mjs';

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
    const asked = new Promise((resolve) => {
      scratch.model.script((request) => {
        resolve(request);
        return say('done');
      });
    });
    await editor.request('workspace/executeCommand', { command: 'pinion.prompt', arguments: [task] });
    const request = await asked;
    const { messages, tools } = request.body();
    if (!JSON.stringify(messages).includes('Files that may bear')) throw new Error('The request holds no map.');
    const fixed = Buffer.byteLength(JSON.stringify([messages[0], tools]));
    console.log(`${request.size} bytes, of which the system text and the tools are ${fixed}`);
  } finally {
    await editor.close();
  }
});
