// How Pinion's own time for a step and its memory grow with the request, over one turn of 2,000 steps. Linux only.
// Usage: node bench/steps.mjs PINION

import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { call, say } from '../tests/vscode/support/model.mjs';
import { inScratch } from './support/headless.mjs';

const STEPS = 2000;
const STRETCH = 250;

await inScratch(process.argv[2], async ({ workspace, model, start }) => {
  writeFileSync(join(workspace, 'lines.txt'), Array.from({ length: STEPS }, (_, line) => `line ${line}\n`).join(''));
  const samples = [];
  let replied;
  model.server.prependListener('request', (request) => {
    const resident = /VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))[1];
    const kb = request.headers['content-length'] / 1000;
    if (replied) samples.push({ ms: performance.now() - replied, mb: resident / 1000, kb });
    model.requests.length = 0;
  });
  model.server.on('request', (_, response) => response.on('finish', () => (replied = performance.now())));
  const read = (line) => call('read_file', { path: 'lines.txt', start_line: line + 1, end_line: line + 1 });
  model.script(...Array.from({ length: STEPS }, (_, line) => read(line)), say('done'));
  const child = start('run', '--json', '--max-turns', `${STEPS + 1}`, 'Read every line.');
  const [code] = await once(child, 'exit');
  if (code !== 0 || samples.length !== STEPS) throw new Error(`Exit ${code} after ${samples.length} steps.`);

  for (let end = STRETCH; end <= STEPS; end += STRETCH) {
    const times = samples.slice(end - STRETCH, end).map(({ ms }) => ms);
    const median = times.sort((a, b) => a - b)[STRETCH / 2];
    const { kb, mb } = samples[end - 1];
    console.log(`step ${end}: request ${kb.toFixed(0)} KB, ${median.toFixed(2)} ms a step, ${mb.toFixed(1)} MB`);
  }
});
