// How Pinion's own time for a step and its memory grow with the request, over one turn of 2,000 steps. Linux only.
// Usage: node bench/steps.mjs PINION

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { median, memoryMb } from './support/figures.mjs';
import { inScratch, playSteps } from './support/headless.mjs';
import { call } from './support/model.mjs';

const STEPS = 2000;
const STRETCH = 250;

await inScratch(process.argv[2], async (scratch) => {
  const lines = Array.from({ length: STEPS }, (_, index) => index + 1);
  writeFileSync(join(scratch.workspace, 'lines.txt'), lines.map((line) => `line ${line}\n`).join(''));
  const reads = lines.map((line) => call('read_file', { path: 'lines.txt', start_line: line, end_line: line }));
  const steps = await playSteps(scratch, reads, (pid) => ({ mb: memoryMb(pid, 'VmRSS') }));

  for (let end = STRETCH; end <= STEPS; end += STRETCH) {
    const ms = median(steps.slice(end - STRETCH, end).map((step) => step.ms));
    const { bytes, mb } = steps[end - 1];
    console.log(
      `step ${end}: request ${(bytes / 1000).toFixed(0)} KB, ${ms.toFixed(2)} ms a step, ${mb.toFixed(1)} MB`,
    );
  }
});
