// Resumes conversations from mutated logs through the real binary, and reports panics, crashes and hangs.
// Usage: node bench/damaged-logs.mjs PINION [SECONDS] [SEED]

import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { root } from '../scripts/processes.mjs';
import { inScratch } from './support/headless.mjs';
import { say } from './support/model.mjs';

const [pinion, seconds = 600, seed = 1] = process.argv.slice(2);
const HANG_MS = 300_000;
const ODD = [
  '\0',
  '\r',
  '\n',
  '\r\n',
  '\t',
  ' ',
  'é',
  '😀',
  '\ufeff',
  '"',
  "'",
  '\\',
  '`',
  '$(',
  '${',
  '(',
  ')',
  '{',
  '}',
];
const VALUES = ['null', '-1', '0', '4294967295', '18446744073709551615', '1e999', '[]', '{}', '""', 'true'];

let state = Number(seed) * 2654435761 || 1;
function below(limit) {
  state ^= state << 13;
  state ^= state >>> 17;
  state ^= state << 5;
  return (state >>> 0) % Math.max(limit, 1);
}
const pick = (list) => list[below(list.length)];

function mutate(seeds) {
  let input = pick(seeds);
  for (let count = 1 + below(4); count > 0; count--) {
    const [at, length, other] = [below(input.length), below(24), pick(seeds)];
    const value = pick([...input.matchAll(/(?<=:)("[^"]*"|\d+|null)/g)]);
    const splice = (piece, from = at, cut = 0) => input.slice(0, from) + piece + input.slice(from + cut);
    input = pick([
      () => splice('', at, length),
      () => splice(pick(ODD)),
      () => splice(other.slice(below(other.length)).slice(0, 4 * length)),
      () => splice(input.slice(at, at + 1 + below(6)).repeat(pick([2, 50, 3000]))),
      () => (value ? splice(pick(VALUES), value.index, value[0].length) : input),
      () => (value ? splice(pick(VALUES), value.index, value[0].length) : input.slice(0, at)),
    ])();
  }
  return input.toWellFormed();
}

/** The fault, if the run had one. */
async function faultOf(child) {
  const timer = setTimeout(() => child.kill('SIGKILL'), HANG_MS);
  const [stderr, [code, signal]] = await Promise.all([text(child.stderr), once(child, 'exit')]);
  clearTimeout(timer);
  const panic = /.*(panicked at|overflowed its stack).*\n?.*/.exec(stderr)?.[0];
  return panic ?? (signal || code > 3 ? `ended by ${signal ?? code}` : undefined);
}

const filesUnder = (folder, pattern) =>
  readdirSync(folder, { recursive: true })
    .filter((path) => pattern.test(path))
    .map((path) => join(folder, path));

async function logs({ model, env, start }) {
  const seeds = [readFileSync(join(root, 'tests/fixtures/formats/conversation-1.jsonl'), 'utf8')];
  model.script(say('done'));
  await faultOf(start('run', 'Begin.'));
  const [log] = filesUnder(env.PINION_HOME, /conversations.*\.jsonl$/);
  return () => {
    const input = mutate(seeds);
    writeFileSync(log, input);
    model.script(say('done'));
    return [input, start('run', '--continue', '--plan', 'Go on.')];
  };
}

await inScratch(pinion, async (scratch) => {
  const next = await logs(scratch);
  const faults = new Set();
  let count = 0;
  while (process.uptime() < Number(seconds)) {
    const [input, child] = next();
    const fault = await faultOf(child);
    count++;
    if (fault && !faults.has(fault)) {
      const saved = `damaged-log-${faults.add(fault).size}.jsonl`;
      writeFileSync(saved, input);
      console.log(`${fault}\n  The input is in ${saved}.`);
    }
  }
  console.log(`${count} logs in ${seconds} s, ${faults.size} faults`);
  process.exitCode = faults.size ? 1 : 0;
});
