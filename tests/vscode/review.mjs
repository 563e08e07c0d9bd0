// Reviewing the agent's edits.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { call, calls, edit, gate, say } from './support/model.mjs';
import { editorTest } from './support/suite.mjs';
import { becomes, until } from './support/until.mjs';

const LINES = 'one\ntwo\nthree\nfour\nfive\nsix\nseven\neight\nnine\n';
const twoHunks = (name) => [edit(name, 'two', 'TWO'), edit(name, 'eight', 'EIGHT')];
const decide = (window, hunk, action) => window.hunk(hunk).getByRole('button', { name: action }).click();

/** Types at the end of a line of the diff's proposed side. */
async function reword(window, line, more) {
  const { page } = window;
  await page.locator('.editor.modified .view-line', { hasText: line }).click();
  await page.keyboard.press('End');
  await page.keyboard.insertText(more);
  await until(async () => (await window.control('active')).text.includes(line + more), `${line + more} in the diff`);
}

editorTest('edits wait for review; one hunk is accepted and one rejected', async (t) => {
  const { window, page, panel, model, write, read } = t;
  write('first.txt', LINES);
  write('other.txt', 'alpha\n');
  model.script(
    calls(...twoHunks('first.txt'), edit('other.txt', 'alpha', 'ALPHA')),
    say('Edited both.'),
    say('Noted.'),
  );
  await window.ask('Shout a little');
  assert.deepEqual([read('first.txt'), read('other.txt')], [LINES, 'alpha\n']);
  await becomes(() => panel.locator('.review .tray-bar').innerText(), /2 files\s+\+3\s+−3/);

  await panel.locator('.review-file .toggle', { hasText: 'first.txt' }).click();
  await page.locator('.monaco-diff-editor .line-insert').first().waitFor();
  await decide(window, 'Change 1 of 2', 'Accept Change');
  await decide(window, 'Change 1 of 1', 'Reject Change');
  await page.locator('.tab', { hasText: 'first.txt' }).waitFor({ state: 'detached' });
  assert.deepEqual([read('first.txt'), read('other.txt')], [LINES.replace('two', 'TWO'), 'alpha\n']);
  await window.button('Accept other.txt').click();
  await becomes(() => read('other.txt'), 'ALPHA\n');

  await window.ask('What did I keep?');
  assert.match(model.heard, /accepted[^]*first\.txt/i);
  assert.match(model.heard, /rejected[^]*first\.txt/i);
});

editorTest('an accepted edit is one undo step, and typing meanwhile survives', async (t) => {
  const { window, page, model, write, read } = t;
  const file = write('typed.txt', LINES);
  await window.edit(file);
  model.script(calls(...twoHunks('typed.txt')), say('Edited.'));
  await window.ask('Shout');
  await window.edit(file, [4, 4, 4, 4]);
  await page.keyboard.insertText(' 😀 mine');
  const typed = LINES.replace('five', 'five 😀 mine');
  await becomes(() => window.control('buffer', file), { text: typed, isDirty: true });

  await window.button('Accept All').click();
  const both = typed.replace('two', 'TWO').replace('eight', 'EIGHT');
  await becomes(() => window.control('buffer', file), { text: both, isDirty: true });
  assert.equal(read('typed.txt'), LINES, "the user's typing is not saved for them");
  await window.edit(file);
  await window.run('undo');
  await becomes(() => window.control('buffer', file), { text: typed, isDirty: true });
});

editorTest('keys move through a review and decide it in place', async ({ window, page, model, write, read }) => {
  const file = write('keys.txt', LINES);
  model.script(calls(...twoHunks('keys.txt')), say('Edited.'));
  await window.ask('Shout');
  await window.edit(file);
  await window.hunk('Change 1 of 2').getByText('TWO').waitFor();
  for (const line of [1, 7]) {
    await page.keyboard.press('Alt+J');
    await becomes(async () => (await window.control('active')).line, line);
  }
  await page.keyboard.press('Alt+Y');
  await becomes(() => read('keys.txt'), LINES.replace('eight', 'EIGHT'));
  await window.hunk('Change 1 of 1').waitFor();
  await page.keyboard.press('Alt+N');
  await window.button('Accept All').waitFor({ state: 'detached' });
  assert.deepEqual(await window.control('buffer', file), { text: LINES.replace('eight', 'EIGHT'), isDirty: false });
});

editorTest('proposed text can be reworded, and a comment goes to the agent', async (t) => {
  const { window, panel, model, write, read } = t;
  write('reword.txt', LINES);
  model.script(calls(...twoHunks('reword.txt')), say('Edited.'), say('I see.'));
  await window.ask('Shout');
  await panel.locator('.review-file .toggle').click();
  await decide(window, 'Change 2 of 2', 'Comment on Change');
  await window.input('Why this one?');
  await window.turnsEnd(2);
  assert.match(model.heard, /Why this one\?[^]*EIGHT/);

  await reword(window, 'TWO', ' and a half');
  await decide(window, 'Change 1 of 2', 'Accept Change');
  await becomes(() => read('reword.txt'), LINES.replace('two', 'TWO and a half'));
});

editorTest('a message and an approval both take unsaved rewording with them', async (t) => {
  const { window, panel, model, write, read } = t;
  write('approve.txt', LINES);
  const [first, second] = twoHunks('approve.txt');
  model.script(
    calls(first),
    say('Edited.'),
    calls(second, ['run_command', { command: 'touch ran', in_place: true }]),
    say('Ran.'),
  );
  await window.ask('Shout');
  await panel.locator('.review-file .toggle').click();
  await reword(window, 'TWO', '!');
  await window.send('Shout more, and run');
  await panel.locator('.question').waitFor();
  await reword(window, 'EIGHT', '?');
  await window.button('Apply and run once').click();
  await window.turnsEnd(2);
  assert.equal(read('approve.txt'), LINES.replace('two', 'TWO!').replace('eight', 'EIGHT?'));
});

editorTest('unsaved rewording never silently replaces an edit that came meanwhile', async (t) => {
  const { window, page, panel, model, write, read } = t;
  write('race.txt', LINES);
  const [[first, second], later] = [twoHunks('race.txt'), gate()];
  model.script(calls(first), later.before(calls(second)), say('Edited.'));
  await window.send('Shout');
  await panel.locator('.review-file .toggle').click();
  await reword(window, 'TWO', '!');
  later.open();
  await window.turnsEnd();
  await window.button('Accept All').click();
  await page.locator('.notification-toast', { hasText: 'The content of the file is newer' }).waitFor();
  assert.equal(read('race.txt'), LINES);
});

editorTest('review keeps the encoding and line ends of an open file', async ({ window, panel, model, write }) => {
  const forms = {
    'legacy.txt': (line) => Buffer.from(`café crème brûlée\r\n${line}\r\n`, 'latin1'),
    'mixed.txt': (line) => Buffer.from(`a\r\n${line}\nb\r\nc`),
    'wide.txt': (line) => Buffer.from(`\ufeffé\r\n${line}\r\n`, 'utf16le'),
  };
  for (const [name, bytesWith] of Object.entries(forms)) {
    await window.reset();
    const file = write(name, bytesWith('old'));
    await window.edit(file);
    model.script(calls(edit(name, 'old', 'new')), say('Edited.'));
    await window.ask('Renew it');
    await panel.locator('.review-file .toggle').click();
    await reword(window, 'new', '!');
    await window.button('Accept All').click();
    await becomes(() => fs.readFileSync(file), bytesWith('new!'));
  }
});

editorTest('with review in place turned off, a key leads to the diff', async ({ window, page, model, write }) => {
  const file = write('unseen.txt', LINES);
  try {
    await window.control('configure', 'pinion.review.inPlace', false);
    model.script(calls(...twoHunks('unseen.txt')), say('Edited.'));
    await window.ask('Shout');
    await window.edit(file);
    for (const key of ['Alt+N', 'Alt+J']) await page.keyboard.press(key);
    await page.locator('.monaco-diff-editor .review-widget', { hasText: 'Change 2 of 2' }).waitFor();
  } finally {
    await window.control('configure', 'pinion.review.inPlace', null);
  }
});

editorTest('new, deleted and renamed files are in the multi-file diff', async (t) => {
  const { window, page, panel, model, write, read, exists } = t;
  write('old.txt', 'going\n');
  write('from.txt', 'moving\n');
  model.script(
    calls(
      ['write_file', { path: 'deep/new.txt', content: 'coming\n' }],
      ['delete_file', { path: 'old.txt' }],
      ['move_file', { from: 'from.txt', to: 'to.txt' }],
    ),
    say('Tidied.'),
  );
  await window.ask('Tidy up');
  for (const name of ['New file', 'Deleted', 'Renamed'])
    await panel.locator('.review').getByRole('img', { name }).waitFor();
  await window.button('Review all changes').click();
  for (const text of ['coming', 'going'])
    await page.locator('.multiDiffEditor .view-line', { hasText: text }).first().waitFor();

  await window.button('Accept All').click();
  await page.locator('.tab', { hasText: "Pinion's changes" }).waitFor({ state: 'detached' });
  assert.deepEqual([read('deep/new.txt'), read('to.txt')], ['coming\n', 'moving\n']);
  assert.deepEqual([exists('old.txt'), exists('from.txt')], [false, false]);
});

editorTest('five edit-and-test cycles cost no prompt and one review', async (t) => {
  const { window, panel, model, write, read } = t;
  write('count.txt', 'step 0\n');
  write('check.sh', 'cat count.txt\n');
  const cycles = [1, 2, 3, 4, 5].flatMap((step) => [
    calls(edit('count.txt', `step ${step - 1}`, `step ${step}`)),
    call('run_command', { command: 'sh check.sh' }),
  ]);
  model.script(...cycles, say('It passes.'));
  await window.ask('Make it pass');
  assert.equal(read('count.txt'), 'step 0\n');
  await becomes(() => panel.locator('.review-check').innerText(), /Passed on these changes\s+sh check\.sh/);
  await window.button('Accept All').click();
  await becomes(() => read('count.txt'), 'step 5\n');
});

editorTest('a review says what ran on it, lists an ignored folder, and can be tried', async (t) => {
  const { window, page, panel, model, write, read, exists } = t;
  write('tried.txt', LINES);
  write('.gitignore', 'vendor/\n');
  write('install.sh', 'mkdir -p vendor; echo 1 > vendor/one; echo 2 > vendor/two\n');
  write('tried.sh', 'grep -q EIGHT tried.txt\n');
  const command = 'sh install.sh && sh tried.sh';
  model.script(calls(...twoHunks('tried.txt')), call('run_command', { command }), say('It passes.'));
  await window.ask('Shout');
  const header = () => panel.locator('.review-check').innerText();
  await becomes(header, /Passed on these changes/);
  assert.equal(await window.button('Run Checks Again').count(), 0);

  await panel.locator('.review-file .toggle', { hasText: '2 files added' }).click();
  await page.locator('.notification-toast', { hasText: 'vendor: 2 files added' }).waitFor();
  assert.equal(await page.locator('.monaco-diff-editor').count(), 0);
  await window.run('notifications.clearAll');
  await window.button('Review all changes').click();
  await page.locator('.multiDiffEditor .view-line', { hasText: /2.files.added/ }).waitFor();
  await window.control('closeEverything');

  await window.button('Try it').click();
  const terminal = async () => (await page.locator('.xterm-rows').innerText()).replace(/\s+/g, ' ');
  await becomes(terminal, /in a shadow/);
  await page.keyboard.type('grep TW tried.txt; cat vendor/two\n');
  await becomes(terminal, /TWO 2/);
  await page.keyboard.type('exit\n');
  assert.deepEqual([read('tried.txt'), exists('vendor')], [LINES, false]);

  await panel.locator('.review-file .toggle', { hasText: 'tried.txt' }).click();
  await window.hunk('Passed on these changes').first().waitFor();
  await decide(window, 'Change 2 of 2', 'Reject Change');
  await becomes(header, /Passed on another version/);
  await window.button('Run Checks Again').click();
  await becomes(header, /Failed on these changes/);
  await window.turnsEnd(2);
  await window.button('Accept vendor').click();
  await until(() => exists('vendor/two'));
});

editorTest("a turn's shell changes are restored and redone", async ({ window, model, write, read, exists }) => {
  write('kept.txt', 'before\n');
  await window.choose('Mode', 'Run everything');
  model.script(call('run_command', { command: 'echo after > kept.txt; touch made.txt' }), say('Ran it.'));
  await window.ask('Change things');
  await window.button('Restore').click();
  await window.dialog('Restore Files');
  await until(() => read('kept.txt') === 'before\n' && !exists('made.txt'));
  await window.button('Redo').click();
  await until(() => read('kept.txt') === 'after\n' && exists('made.txt'));
  await window.button('Redo').waitFor({ state: 'detached' });
});
