// Pinion outside its panel: the status bar, notices, Source Control, tasks and MCP servers.
import assert from 'node:assert/strict';
import { call, gate, say } from './support/model.mjs';
import { editorTest } from './support/suite.mjs';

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
