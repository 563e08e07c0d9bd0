// `npm start`: builds Pinion and shows it at work on a copy of the sample project.

import { parseArgs } from 'node:util';
import { locateBinaries } from './start/binaries.mjs';
import { findEditor, openEditor, packageExtension } from './start/editor.mjs';
import { buildWithModel } from './start/model.mjs';
import { copySample } from './start/sample.mjs';
import { fixInTerminal } from './start/terminal.mjs';

async function start() {
  const { values } = parseArgs({ options: { terminal: { type: 'boolean' } } });
  const editor = values.terminal ? undefined : findEditor();
  const binaries = await locateBinaries();
  const sample = await copySample();
  const model = await buildWithModel(binaries, sample);
  const extension = editor && (await packageExtension(binaries));
  await model.ready();

  const env = { ...process.env, ...model.variables };
  if (editor) {
    try {
      return await openEditor(editor, extension, sample, env);
    } catch (error) {
      console.error(`${error.message}\nGoing on in the terminal.`);
    }
  }
  await fixInTerminal(binaries.path('pinion'), sample, env);
}

try {
  await start();
} catch (error) {
  console.error(`\nnpm start: ${error.message}`);
  process.exit(1);
}
