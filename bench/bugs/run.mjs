// Reports how many of the small bugs a model fixes through `pinion fix`, and how long it takes.

import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { attempt, isWindows, root } from '../../scripts/processes.mjs';
import { complaint, projects } from './projects.mjs';

const USAGE = `Usage: node bench/bugs/run.mjs [OPTIONS] [PART-OF-NAME...]

  --model ID     the model; "local" is the built-in one (default: as Pinion is configured)
  --retries N    further tries after a failed test (default: 2)
  --pinion PATH  the binary (default: pinion in PINION_BIN_DIR, or in target/release)
  --check        use no model: check that each test fails, and passes with the reference fix

Needs python3, rustc and an earlier \`npm ci\`.`;
const TEST_LIMIT_MS = 120_000;

function write(folder, files) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    writeFileSync(path.join(folder, name), text);
  }
}

function test(project, cwd) {
  const signal = AbortSignal.timeout(TEST_LIMIT_MS);
  return attempt(project.command, [], { cwd, shell: true, capture: true, signal });
}

/** Returns Pinion's last word on the turn. */
async function askModel(project, cwd, message, { pinion, model, retries }) {
  write(cwd, { '.pinion/config.json': JSON.stringify({ project: { maxRetries: Number(retries) } }) });
  // The first line names the function without giving away where in it the fault is.
  const args = ['fix', `${project.file}:1`, message, '--verify', project.command, '--approve', 'all', '--json'];
  const env = model === 'local' ? { ...process.env, PINION_PROVIDER: 'local' } : process.env;
  if (model && model !== 'local') args.push('--model', model);
  const { stdout, stderr } = await attempt(pinion, args, { cwd, env, capture: true });
  const last = stdout.trim().split('\n').at(-1);
  if (!last.startsWith('{')) throw new Error(`pinion gave no result:\n${stdout}${stderr}`);
  const { status, error } = JSON.parse(last);
  return [status, error].filter(Boolean).join(': ');
}

async function measure(project, options) {
  const cwd = mkdtempSync(path.join(os.tmpdir(), 'pinion-bug-'));
  try {
    write(cwd, project.files);
    const before = await test(project, cwd);
    const message = complaint(before.stdout + before.stderr);
    if (before.ok || !message) throw new Error(`${project.id} did not fail as it should:\n${before.stderr}`);
    const started = performance.now();
    if (options.check) write(cwd, { [project.file]: project.repaired });
    const note = options.check ? message : await askModel(project, cwd, message, options);
    const seconds = (performance.now() - started) / 1000;
    // Only the broken file counts: a model that rewrote the test has fixed nothing.
    write(cwd, Object.fromEntries(Object.entries(project.files).filter(([name]) => name !== project.file)));
    return { fixed: (await test(project, cwd)).ok, seconds, note };
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}

async function main() {
  const folder = process.env.PINION_BIN_DIR || path.join(root, 'target', 'release');
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      model: { type: 'string' },
      retries: { type: 'string', default: '2' },
      pinion: { type: 'string', default: path.join(folder, isWindows ? 'pinion.exe' : 'pinion') },
      check: { type: 'boolean' },
      help: { type: 'boolean' },
    },
  });
  if (values.help) return console.log(USAGE);
  const options = { ...values, pinion: path.resolve(values.pinion) };
  const chosen = projects.filter(({ id }) => positionals.length === 0 || positionals.some((part) => id.includes(part)));
  if (chosen.length === 0) throw new Error(`No bug has such a name:\n${projects.map(({ id }) => id).join('\n')}`);
  if (!/^\d+$/.test(options.retries)) throw new Error('--retries takes a whole number.');
  if (!options.check && !existsSync(options.pinion)) throw new Error(`${options.pinion} is missing.\n\n${USAGE}`);

  let [score, total] = [0, 0];
  for (const project of chosen) {
    const { fixed, seconds, note } = await measure(project, options);
    score += Number(fixed);
    total += seconds;
    console.log(`${fixed ? 'fixed ' : 'MISSED'} ${project.id.padEnd(32)}${seconds.toFixed(1).padStart(6)} s  ${note}`);
  }
  const each = (total / chosen.length).toFixed(1);
  console.log(`\n${score} of ${chosen.length} fixed in ${total.toFixed(0)} s, ${each} s a bug`);
  if (options.check && score < chosen.length) process.exitCode = 1;
}

await main().catch((error) => {
  console.error(error.message);
  process.exitCode = 2;
});
