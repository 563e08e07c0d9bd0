// Times the index through `pinion context`: cold, warm, and after one file has changed.
//
//   node bench/index.mjs target/release/pinion FOLDER [TASK]
//
// It works on a copy of FOLDER, with a home of its own.

import { spawnSync } from 'node:child_process';
import { appendFileSync, cpSync, existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { median } from './support/figures.mjs';

const COLD_RUNS = 3;
const WARM_RUNS = 15;
// The index distrusts the time of a file that changed within the file system's last tick.
const TICK_MS = 50;

const [binary, folder, task = 'parse an ISO date with a time zone'] = process.argv.slice(2);
if (!binary || !folder || !existsSync(binary) || !existsSync(folder)) {
  console.error('Usage: node bench/index.mjs PATH_OF_PINION FOLDER [TASK]. Both paths must exist.');
  process.exit(2);
}

const scratch = mkdtempSync(join(tmpdir(), 'pinion-bench-'));
const [project, home] = [join(scratch, 'project'), join(scratch, 'home')];

function context() {
  const started = performance.now();
  const run = spawnSync(resolve(binary), ['context', '--json', task], {
    cwd: project,
    env: { ...process.env, PINION_HOME: home },
    encoding: 'utf8',
  });
  const ms = performance.now() - started;
  if (run.status !== 0) throw new Error(`pinion context failed: ${run.error ?? run.stderr}`);
  return { ms, report: JSON.parse(run.stdout) };
}

async function measure(runs, prepare) {
  const times = [];
  for (let run = 0; run < runs; run++) {
    prepare(run);
    await pause(TICK_MS);
    times.push(context().ms);
  }
  return { best: Math.min(...times), median: median(times) };
}

try {
  cpSync(folder, project, { recursive: true, verbatimSymlinks: true });
  const cold = await measure(COLD_RUNS, () => rmSync(home, { recursive: true, force: true }));
  const warm = await measure(WARM_RUNS, () => {});
  const { files, indexedFiles } = context().report;
  if (files.length === 0) throw new Error('No file matches the task. Give one in the words of this project.');
  const changed = await measure(WARM_RUNS, (run) => appendFileSync(join(project, files[0].path), `\n// ${run}\n`));

  console.log(`${indexedFiles} files indexed; the changed file is ${files[0].path}\n`);
  console.log('| run | best | median |\n| --- | --- | --- |');
  for (const [name, times] of Object.entries({ cold, warm, 'one file changed': changed })) {
    console.log(`| ${name} | ${times.best.toFixed(0)} ms | ${times.median.toFixed(0)} ms |`);
  }
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
