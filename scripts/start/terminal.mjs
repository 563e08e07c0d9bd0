// The tour without an editor: the failing test, `pinion fix`, the diff, the passing test.

import { readFileSync } from 'node:fs';
import path from 'node:path';
import { attempt, heading, npm } from '../processes.mjs';

export async function fixInTerminal(pinion, sample, env) {
  const test = () => attempt(npm, ['test', '--silent'], { cwd: sample });
  heading('The sample has a failing test');
  await test();

  const { file, line, message } = await firstTypeError(sample);
  const read = () => readFileSync(path.join(sample, file), 'utf8');
  const before = read();
  const place = `${file}:${line}`;
  heading(`pinion fix ${place} "${message}" --verify "npm test"`);
  const flags = ['--verify', 'npm test', '--approve', 'edits', '--trust'];
  await attempt(pinion, ['fix', place, message, ...flags], { cwd: sample, env });

  const after = read();
  if (after !== before) {
    heading('What changed');
    console.log(unifiedDiff(file, before, after));
  }
  heading('The tests again');
  if (!(await test()).ok) throw new Error(`The sample in ${sample} was not fixed. The output above says why.`);
  heading(`The tests pass. To use Pinion on your own code, run ${pinion} in its folder.`);
  if (env.PINION_PROVIDER === 'local') {
    console.log('That was the built-in model, which suits small fixes only. `pinion init` adds a stronger one.');
  }
}

async function firstTypeError(sample) {
  const { stdout, stderr } = await attempt(npm, ['run', '--silent', 'typecheck'], { cwd: sample, capture: true });
  const found = /^(?<file>.+)\((?<line>\d+),\d+\): error TS\d+: (?<message>.+)$/m.exec(stdout);
  if (!found) throw new Error(`The compiler found no type error in the sample.\n${stdout}${stderr}`);
  return found.groups;
}

/** One hunk, from the first changed line to the last. */
function unifiedDiff(file, before, after) {
  const [old, fresh] = [before, after].map((text) => text.trimEnd().split('\n'));
  const shortest = Math.min(old.length, fresh.length);
  let head = 0;
  while (head < shortest && old[head] === fresh[head]) head++;
  let tail = 0;
  while (head + tail < shortest && old.at(-1 - tail) === fresh.at(-1 - tail)) tail++;
  const above = old.slice(0, head).slice(-3);
  const below = old.slice(old.length - tail).slice(0, 3);
  const [removed, added] = [old, fresh].map((lines) => lines.slice(head, lines.length - tail));
  const range = (changed) => `${head - above.length + 1},${above.length + changed.length + below.length}`;
  const mark = (sign, lines) => lines.map((line) => sign + line.replace(/[^\P{Cc}\t]/gu, ''));
  const header = [`--- a/${file}`, `+++ b/${file}`, `@@ -${range(removed)} +${range(added)} @@`];
  return [header, mark(' ', above), mark('-', removed), mark('+', added), mark(' ', below)].flat().join('\n');
}
