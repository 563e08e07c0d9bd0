// Feeds mutated input to one of Pinion's own parsers through the real binary, and reports panics, crashes and hangs.
// Usage: node bench/fuzz.mjs PINION patches|commands|streams|logs [SECONDS] [SEED]

import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { root } from '../scripts/processes.mjs';
import { inScratch } from './support/headless.mjs';
import { calls, raw, say } from './support/model.mjs';

const [pinion, name, seconds = 600, seed = 1] = process.argv.slice(2);
const BATCH = 200;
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
const PATCHES = [
  '*** Begin Patch\n*** Update File: a.txt\n@@ one\n-two é\n+2\n three\n*** End of File\n*** End Patch',
  "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: b/c.txt\n+new\n*** Delete File: d.txt\n*** End Patch\nEOF",
  '*** Begin Patch\n*** Update File: a.txt\n*** Move to: e.txt\n@@\n@@ one\n+added\n\n-  four\n*** End Patch',
];
const COMMANDS = [
  'cat a.txt | sort -k2,2n | uniq -c | head -n 3 2>/dev/null',
  'cd b && echo "$((1 + 2)) ${HOME:-x}" {a,b}*.txt; git -C . log --format=%h -- a.txt',
  "find . -name '*.txt' -exec sed -n -e '1,2p;s/a/b/g' {} + | xargs -I{} awk -F: '{print $1}' {}",
  'for f in *.txt; do if [ -f "$f" ]; then wc -l <"$f"; fi; done <<EOF\n$(echo `echo a`)\nEOF',
];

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

/** Plan mode and the default one write nothing, whatever the input turns into. */
function inBatches(tool, argument, seeds, flags) {
  return ({ workspace, model, env, start }) => {
    mkdirSync(join(workspace, 'b'));
    ['a.txt', 'd.txt'].forEach((file) => writeFileSync(join(workspace, file), 'one\r\ntwo é\nthree\n  four'));
    configure(env, { tools: { terminal: { timeout: 500 } } });
    return () => {
      const inputs = Array.from({ length: BATCH }, () => mutate(seeds));
      model.script(calls(...inputs.map((input) => [tool, { [argument]: input }])), say('done'), say('done'));
      rmSync(join(env.PINION_HOME, 'workspaces'), { recursive: true, force: true });
      return [inputs, start('run', '--json', ...flags, 'Go.')];
    };
  };
}

function configure(env, config) {
  mkdirSync(env.PINION_HOME, { recursive: true });
  writeFileSync(join(env.PINION_HOME, 'config.json'), JSON.stringify(config));
}

const filesUnder = (folder, pattern) =>
  readdirSync(folder, { recursive: true })
    .filter((path) => pattern.test(path))
    .map((path) => join(folder, path));

function streams({ model, env, start }) {
  const captures = filesUnder(join(root, 'tests/fixtures/captures'), /\.(sse|ndjson)$/);
  const part =
    '{"candidates":[{"content":{"parts":[{"text":"a","thought":true},{"functionCall":{"name":"glob","args":{}}}]}';
  const formats = {
    gemini: [`data: ${part},"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":1}}\n\n`],
    ...Object.fromEntries(
      ['openai-chat', 'openai-responses', 'anthropic', 'ollama'].map((format) => [
        format,
        captures.filter((path) => path.includes(format)).map((path) => readFileSync(path, 'utf8')),
      ]),
    ),
  };
  configure(env, { http: { maxRetries: 0 } });
  return () => {
    env.PINION_PROVIDER = pick(Object.keys(formats));
    const body = mutate(formats[env.PINION_PROVIDER]);
    model.script(raw(body), raw(body), raw(body));
    rmSync(join(env.PINION_HOME, 'workspaces'), { recursive: true, force: true });
    return [[`${env.PINION_PROVIDER}: ${body}`], start('run', '--plan', '--max-turns', '2', 'Go.')];
  };
}

async function logs({ model, env, start }) {
  const seeds = [readFileSync(join(root, 'tests/fixtures/formats/conversation-1.jsonl'), 'utf8')];
  model.script(say('done'));
  await faultOf(start('run', 'Begin.'));
  const [log] = filesUnder(env.PINION_HOME, /conversations.*\.jsonl$/);
  return () => {
    const input = mutate(seeds);
    writeFileSync(log, input);
    model.script(say('done'));
    return [[input], start('run', '--continue', '--plan', 'Go on.')];
  };
}

const targets = {
  patches: inBatches('apply_patch', 'patch', PATCHES, []),
  commands: inBatches('run_command', 'command', COMMANDS, ['--plan']),
  streams,
  logs,
};
if (!Object.hasOwn(targets, name)) {
  console.error(`Usage: node bench/fuzz.mjs PINION ${Object.keys(targets).join('|')} [SECONDS] [SEED]`);
  process.exit(2);
}
await inScratch(pinion, async (scratch) => {
  const next = await targets[name](scratch);
  const faults = new Set();
  let count = 0;
  while (process.uptime() < Number(seconds)) {
    const [inputs, child] = next();
    const fault = await faultOf(child);
    count += inputs.length;
    if (fault && !faults.has(fault)) {
      const saved = `fuzz-${name}-${faults.add(fault).size}.json`;
      writeFileSync(saved, JSON.stringify(inputs));
      console.log(`${fault}\n  The input is in ${saved}.`);
    }
  }
  console.log(`${name}: ${count} inputs in ${seconds} s, ${faults.size} faults`);
  process.exitCode = faults.size ? 1 : 0;
});
