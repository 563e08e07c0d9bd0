// Pinion outside its panel: the status bar, notices, Source Control, tasks and MCP servers.
import assert from 'node:assert/strict';
import { call, calls, edit, gate, say } from './support/model.mjs';
import { editorTest } from './support/suite.mjs';
import { becomes } from './support/until.mjs';

editorTest('a hidden panel that needs an answer says so', async ({ window, page, model }) => {
  const hidden = gate();
  model.script(
    hidden.before(call('ask_user', { question: 'Go [on](command:pinion.stop)?', choices: ['Yes'] })),
    say('Good.'),
  );
  await window.send('Ask me');
  await page.locator('.statusbar').getByText('Pinion: Working').waitFor();
  await window.run('workbench.action.closeSidebar');
  hidden.open();
  await page.locator('.statusbar').getByText('Pinion: Needs your answer').waitFor();
  const notice = page.locator('.notification-toast', { hasText: 'Pinion needs your answer' });
  await notice.waitFor();
  assert.equal(await notice.locator('.notification-list-item-message a').count(), 0);
  await notice.getByRole('button', { name: 'Show' }).click();
  await window.button('Yes').click();
  await window.turnsEnd();
});

editorTest('Source Control gets a commit message, and findings become comments', async (t) => {
  const { window, page, model, write, project } = t;
  write('divide.rs', 'fn half(n: u32) -> u32 {\n    n / 2\n}\n');
  project.commitAll();
  const file = write('divide.rs', 'fn half(n: u32) -> u32 {\n    n / 0\n}\n');
  project.git('add', 'divide.rs');
  await window.run('workbench.view.scm');
  model.script(say('Divide by zero'));
  await page.locator('.pane-header', { hasText: 'Changes' }).first().hover();
  await page.getByRole('button', { name: 'Write Commit Message with Pinion' }).first().click();
  await page.locator('.scm-editor .view-line', { hasText: /Divide\sby\szero/ }).waitFor();
  assert.match(model.heard, /n \/ 0/);

  const findings = [{ path: 'divide.rs', line: 2, severity: 'error', message: 'This always panics.' }];
  model.script(say(JSON.stringify({ assessment: 'One bug.', findings })), say('Nothing to do.'));
  await window.edit(file);
  await window.run('pinion.git.review');
  await window.hunk('This always panics.').getByRole('button', { name: 'Fix with Pinion' }).click();
  await window.turnsEnd();
  assert.match(model.heard, /n \/ 0[^]*This always panics/);
});

editorTest('background tasks are listed, reviewed and cancelled', async ({ window, page, model, write, read }) => {
  write('task.txt', 'to do\n');
  const row = (text) => page.locator('.pane .monaco-list-row', { hasText: text });
  async function act(text, action) {
    await row(text).hover();
    await row(text).getByRole('button', { name: action }).click();
  }
  async function submit(prompt) {
    await window.box.fill(prompt);
    await window.button('Run as a background task').click();
  }
  model.script(calls(edit('task.txt', 'to do', 'done')), say('Did it.'), gate().before(say('Never.')));
  await submit('Do the chore');
  await row('Do the chore').getByText('Done · 1 to review').waitFor();
  assert.equal(read('task.txt'), 'to do\n');
  await window.panel.locator('.review-group', { hasText: 'Do the chore' }).waitFor();
  await window.button('Accept task.txt').waitFor();
  await act('Do the chore', 'Review Result');
  await window.lens('Accept').click();
  await becomes(() => read('task.txt'), 'done\n');

  await submit('Take for ever');
  await row('Take for ever').getByText('Running').waitFor();
  await act('Take for ever', 'Cancel Task');
  await row('Take for ever').getByText('Cancelled').waitFor();
});

editorTest('MCP servers show their state', async ({ window, page, model, project }) => {
  project.configure({ mcpServers: { broken: { command: 'no-such-program' } } });
  try {
    await window.run('pinion.restart');
    model.script(say('Hello.'));
    await window.ask('Hello');
    await page.locator('.pane-header', { hasText: 'MCP Servers' }).click();
    await page.locator('.pane .monaco-list-row', { hasText: 'broken' }).getByText('Failed').waitFor();
  } finally {
    project.configure();
  }
  await window.run('pinion.restart');
});
