// What commands cost: memory under 1 GB of output, and the time that the sandbox and the checkpoint add to a step.
// Usage: node bench/commands.mjs PINION [memory|overhead]. Linux only. Exits with 1 if a target is missed.

import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

const FILES = 6000;
const WARM_UP_STEPS = 5;
const TIMED_STEPS = 30;

/** Has Pinion run each command. Gives each one's time and result, and the memory of Pinion's processes after it. */
async function play(pinion, folder, commands) {
  const steps = [];
  let replied;
  const server = createServer(async (request, response) => {
    const arrived = performance.now();
    const body = JSON.parse(Buffer.concat(await request.toArray()));
    if (replied) {
      const result = body.messages.findLast((message) => message.role === 'tool').content;
      steps.push({ ms: arrived - replied, result, peakMb: peakMb(child.pid) });
    }
    const command = commands[steps.length];
    const call = { name: 'run_command', arguments: JSON.stringify({ command }) };
    const delta = command
      ? { tool_calls: [{ index: 0, id: `call_${steps.length}`, type: 'function', function: call }] }
      : { content: 'done' };
    const chunk = { choices: [{ index: 0, delta, finish_reason: command ? 'tool_calls' : 'stop' }] };
    response.setHeader('content-type', 'text/event-stream');
    replied = performance.now();
    response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const child = spawn(pinion, ['run', '--json', '--approve', 'all', 'Run the commands.'], {
    cwd: join(folder, 'workspace'),
    stdio: ['ignore', 'ignore', 'inherit'],
    env: {
      PATH: process.env.PATH,
      HOME: join(folder, 'home'),
      PINION_HOME: join(folder, 'home/pinion'),
      PINION_PROVIDER: 'openai-chat',
      PINION_BASE_URL: `http://127.0.0.1:${server.address().port}/v1`,
      PINION_MODEL: 'scripted',
      PINION_CONTEXT_WINDOW: '1000000',
    },
  });
  const [code] = await once(child, 'exit');
  server.close();
  const failed = steps.find((step) => !step.result.includes('exited with code 0'));
  if (code !== 0 || failed || steps.length !== commands.length) {
    throw new Error(`Pinion exited with ${code} after ${steps.length} steps. ${failed?.result ?? ''}`);
  }
  return steps;
}

/** The sum of the resident peaks of a process and its descendants. */
function peakMb(pid) {
  const read = (name) => {
    try {
      return readFileSync(`/proc/${pid}/${name}`, 'utf8');
    } catch {
      return '';
    }
  };
  const own = Number(/VmHWM:\s*(\d+)/.exec(read('status'))?.[1] ?? 0) / 1000;
  const threads = /Threads:\s*1\n/.test(read('status')) || !own ? [pid] : readdirSync(`/proc/${pid}/task`);
  const children = threads.flatMap((thread) => read(`task/${thread}/children`).match(/\d+/g) ?? []);
  return children.reduce((sum, child) => sum + peakMb(child), own);
}

function report(name, value, unit, target, note) {
  console.log(`${name}: ${value.toFixed(1)} ${unit} (target: under ${target}); ${note}`);
  if (value >= target) process.exitCode = 1;
}

async function memory(pinion, folder) {
  const floods = {
    'plain lines': `yes ${'x'.repeat(79)}`,
    'coloured progress': `yes "$(printf '\\033[32m50%%\\033[0m working\\r\\033[K100%% ${'x'.repeat(50)}')"`,
    'one line': 'tr "\\0" x </dev/zero',
  };
  for (const [name, flood] of Object.entries(floods)) {
    const [, before, after] = await play(pinion, folder, ['touch a', 'touch b', `${flood} | head -c 1000000000`]);
    const note = `${(after.ms / 1000).toFixed(1)} s, a result of ${after.result.length} characters`;
    report(`Memory added by 1 GB of ${name}`, after.peakMb - before.peakMb, 'MB', 20, note);
  }
}

async function overhead(pinion, folder) {
  const workspace = join(folder, 'workspace');
  for (let number = 0; number < FILES; number++) {
    const parent = join(workspace, `package${number % 20}`, `module${number % 600}`);
    mkdirSync(parent, { recursive: true });
    writeFileSync(join(parent, `file${number}.ts`), `export const value${number} = ${number};\n`.repeat(40));
  }
  execFileSync('git', ['init', '-q'], { cwd: workspace });
  // A file as new as the last snapshot is hashed again, which a warm repository's files are not.
  execFileSync('find', ['.', '-type', 'f', '-exec', 'touch', '-d', '1 hour ago', '{}', '+'], { cwd: workspace });
  await new Promise((done) => setTimeout(done, 2500));

  // So that the index is not being built on both cores while the commands are timed.
  const home = { PATH: process.env.PATH, HOME: join(folder, 'home'), PINION_HOME: join(folder, 'home/pinion') };
  execFileSync(pinion, ['context', 'value'], { cwd: workspace, env: home });

  const median = (times) => times.slice(WARM_UP_STEPS).sort((a, b) => a - b)[TIMED_STEPS / 2];
  const kinds = [
    ['read-only', (step) => `echo ${step}`, 10],
    ['writing', (step) => `echo ${step} > note${step}.txt`, 50],
  ];
  for (const [name, command, target] of kinds) {
    const commands = Array.from({ length: WARM_UP_STEPS + TIMED_STEPS }, (_, step) => command(step));
    const whole = median((await play(pinion, folder, commands)).map((step) => step.ms));
    // Bash times itself, because Node is slow to start a process.
    const script = 'for c; do s=$EPOCHREALTIME; bash --norc -c "$c" >/dev/null; echo $s $EPOCHREALTIME; done';
    const env = { PATH: process.env.PATH };
    const lines = execFileSync('bash', ['--norc', '-c', script, '-', ...commands], {
      cwd: workspace,
      env,
      encoding: 'utf8',
    });
    const spans = [...lines.matchAll(/(\S+) (\S+)/g)];
    const bare = median(spans.map(([, start, end]) => (end - start) * 1000));
    const note = `the whole step takes ${whole.toFixed(1)} ms and bash alone ${bare.toFixed(1)} ms`;
    report(`Time added to a ${name} command in ${FILES} files`, whole - bare, 'ms', target, note);
  }
}

const benchmarks = { memory, overhead };
const [pinion, only] = process.argv.slice(2);
if (!pinion || (only && !Object.hasOwn(benchmarks, only))) {
  console.error('Usage: node bench/commands.mjs PINION [memory|overhead]');
  process.exit(2);
}
for (const benchmark of only ? [benchmarks[only]] : Object.values(benchmarks)) {
  const folder = mkdtempSync(join(tmpdir(), 'pinion-bench-'));
  try {
    ['workspace', 'home'].forEach((name) => mkdirSync(join(folder, name)));
    await benchmark(resolve(pinion), folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
