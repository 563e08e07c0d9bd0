// Opens the packaged extension on a copy of the sample with a real model, does "Fix this" from the light bulb, asks
// a question, and saves a picture of each step.
//
//   PINION_PROVIDER=ollama PINION_MODEL=… node tests/vscode/screenshots.mjs FOLDER [QUESTION]
//
// Variables that start with PINION_, OLLAMA_ or HF_ reach the server. PINION_TEST_PATIENCE_MS bounds each step.
import fs from 'node:fs';
import path from 'node:path';
import { copySample } from '../../scripts/start/sample.mjs';
import { Rig } from './support/rig.mjs';

const [folder = 'dist', question = 'In two sentences: what was wrong, and what did you change?'] =
  process.argv.slice(2);
const rig = new Rig();
const sample = path.join(rig.folder, 'receipt');
const file = path.join(sample, 'src', 'receipt.ts');
fs.renameSync(await copySample(), sample);

let window;
async function picture(name) {
  await window.page.mouse.move(0, 0);
  await window.page.waitForTimeout(1500);
  await window.page.screenshot({ path: path.join(folder, `${name}.png`) });
  console.log(`Saved ${path.join(folder, `${name}.png`)}`);
}

try {
  await rig.start(
    Object.fromEntries(Object.entries(process.env).filter(([name]) => /^(PINION|OLLAMA|HF)_/.test(name))),
  );
  window = await rig.open({ folder: sample }, { trust: true, viewport: { width: 1200, height: 680 } });
  await window.setPanelWidth(400);
  await window.button('Trust').click();
  await window.dialog('Trust');
  const lines = fs.readFileSync(file, 'utf8').split('\n');
  const line = lines.findIndex((text) => text.includes('item.price'));
  const column = lines[line].indexOf('price') + 1;
  await window.edit(file, [line, column, line, column]);
  await window.page.locator('.squiggly-error').first().waitFor();
  await window.chooseFromLightBulb('Fix this');
  const { panel } = window;
  await panel.locator('.turn-end, .question').first().waitFor();
  await picture('fix');
  // The sample has a test command, so Pinion may ask to apply the fix and run it.
  if (await panel.locator('.question').isVisible()) await panel.locator('.question .primary').click();
  await window.turnsEnd();
  const keep = panel.locator('.review .primary');
  if (await keep.isVisible()) await keep.click();
  await picture('fixed');
  await window.ask(question);
  await picture('answer');
  console.log(await window.panel.locator('.items').innerText());
} catch (error) {
  if (window) await picture('failure');
  throw error;
} finally {
  await rig.stop();
}
