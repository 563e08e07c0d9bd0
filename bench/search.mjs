// What a `grep` step costs with and without the search index, in a copy of FOLDER whose index is built.
// Usage: node bench/search.mjs PINION FOLDER

import { once } from 'node:events';
import { cpSync, existsSync } from 'node:fs';
import { median } from './support/figures.mjs';
import { inScratch, playSteps } from './support/headless.mjs';
import { call } from './support/model.mjs';

const NAMES = 'addDays parseISO Sphere isWeekend Frustum subMonths Euler setMinutes Plane startOfYear Line3'.split(' ');

const [pinion, folder] = process.argv.slice(2);
if (!folder || !existsSync(folder)) {
  console.error('Usage: node bench/search.mjs PINION FOLDER. The folder must exist.');
  process.exit(2);
}
await inScratch(pinion, async (scratch) => {
  cpSync(folder, scratch.workspace, { recursive: true, verbatimSymlinks: true });
  await once(scratch.start('context', 'index'), 'exit');
  const time = async (pattern) => {
    const searches = NAMES.map((name) => call('grep', { pattern: pattern(name) }));
    return (await playSteps(scratch, searches)).map((step) => step.ms);
  };
  const definition = (name) => `(function|class) ${name}\\b`;
  const [cold, warm] = [await time(definition), await time(definition)];
  const rows = {
    'The first search ever, which builds the search index': cold[0],
    "A later process's first search, which loads them": warm[0],
    'Other searches, median': median(warm.slice(1)),
    'A pattern with no four plain bytes in a row, median': median(await time((name) => [...name].join('.'))),
  };
  for (const [what, ms] of Object.entries(rows)) console.log(`${what}: ${ms.toFixed(1)} ms`);
});
