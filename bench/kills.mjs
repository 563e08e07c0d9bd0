// Kills Pinion at a seeded moment of each run, and checks that the conversation resumes and no file is half written.
// Usage: node bench/kills.mjs PINION [RUNS]

import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inScratch } from './support/headless.mjs';
import { call, calls, edit, say } from './support/model.mjs';

const FILES = Array.from({ length: 8 }, (_, number) => `file${number}.txt`);
const BODY = 'a line that must survive\n'.repeat(4000);
const ROUNDS = 6;
/** The longest wait between a reply and the kill: about as long as a step takes. */
const WINDOW_MS = 25;

const fraction = (seed) => createHash('sha256').update(seed).digest().readUInt32BE() / 2 ** 32;

/** Each round moves all files on in one patch, edits one more alone, and runs a command. */
function script() {
  return Array.from({ length: ROUNDS }, (_, round) => {
    const chunks = FILES.map((file) => `*** Update File: ${file}\n@@\n-round ${round}\n+round ${round + 1}\n`);
    return [
      call('apply_patch', { patch: `*** Begin Patch\n${chunks.join('')}*** End Patch` }),
      calls(edit('alone.txt', `round ${round}`, `round ${round + 1}`), ['run_command', { command: 'touch ran' }]),
    ];
  }).flat();
}

function checkHistory(messages) {
  const asked = messages.flatMap((message) => message.tool_calls ?? []).map(({ id }) => id);
  const answered = messages.filter(({ role }) => role === 'tool').map((message) => message.tool_call_id);
  assert.deepEqual(answered, asked, 'each call has one result');
  assert.ok(JSON.stringify(messages).includes('Do the rounds.'), 'the first prompt is kept');
}

async function trial(seed, { workspace, model, start }) {
  const all = [...FILES, 'alone.txt'];
  all.forEach((file) => writeFileSync(join(workspace, file), `round 0\n${BODY}`));
  const roundOf = (file) => {
    const [, round, rest] = /^round (\d+)\n(.*)$/s.exec(readFileSync(join(workspace, file), 'utf8')) ?? [];
    assert.ok(rest === BODY, `${file} is whole`);
    return round;
  };
  const replies = script();
  const step = Math.floor(fraction(`step ${seed}`) * replies.length);
  const last = replies[step];
  replies[step] = () => {
    setTimeout(() => child.kill('SIGKILL'), fraction(`delay ${seed}`) * WINDOW_MS);
    return last;
  };
  model.script(...replies, () => new Promise(() => {}));
  const child = start('run', '--approve', 'all', 'Do the rounds.');
  await once(child, 'exit');
  all.forEach(roundOf);

  model.script(say('Resumed.'), say('Resumed.'));
  assert.deepEqual(await once(start('run', '--continue', 'Go on.'), 'exit'), [0, null], 'the conversation resumes');
  assert.deepEqual(model.refusals, [], 'every request is valid');
  checkHistory(model.last.body().messages);
  assert.equal(new Set(FILES.map(roundOf)).size, 1, 'a patch is there whole or not at all');
  const strays = readdirSync(workspace).filter((name) => !all.includes(name) && name !== 'ran');
  assert.deepEqual(strays, [], 'no temporary file is left');
}

const [pinion, runs = 200] = process.argv.slice(2);
let failed = 0;
for (let seed = 0; seed < Number(runs); seed++) {
  await inScratch(pinion, (scratch) => trial(seed, scratch)).catch((error) => {
    failed++;
    console.log(`seed ${seed}: ${error.message}`);
  });
}
console.log(`${runs - failed} passed, ${failed} failed`);
process.exitCode = failed ? 1 : 0;
