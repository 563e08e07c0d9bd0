// Measures the extension in real VS Code: `cargo build --release && node bench/vscode.mjs`.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { lengthenNewestConversation } from '../tests/vscode/support/long-conversation.mjs';
import { gate, say } from '../tests/vscode/support/model.mjs';
import { repository } from '../tests/vscode/support/programs.mjs';
import { Project } from '../tests/vscode/support/project.mjs';
import { median } from './support/figures.mjs';

const RUNS = 5;
const MESSAGES = 5000;
const DELTA_CHARS = 8;
const SECTION = `## A step

The total in \`src/receipt.ts:12\` reads **a field** that does not exist, so:

- the sum is \`NaN\`
- the test fails

\`\`\`ts
export function total(items: Item[]): number {
  return items.reduce((sum, item) => sum + item.unitPrice * item.quantity, 0);
}
\`\`\`

`;
const REPLY = SECTION.repeat(80);

/** Loading the code and running `activate`, as "Developer: Show Running Extensions" reports it. */
async function activation(window) {
  await window.run('workbench.action.showRuntimeExtensions');
  const row = window.page.locator('.runtime-extensions-editor .monaco-list-row', { hasText: /Pinion/ });
  return Number(/(\d+)ms/.exec(await row.locator('.activation-time').innerText())[1]);
}

/** From the click to the frame that shows the last message, with a server that has not read the conversation yet. */
async function opening(window) {
  await window.run('pinion.newConversation');
  await window.run('pinion.restart');
  await window.reset();
  await delay(1500);
  return window.button(/^Begin/).evaluate(async (row, last) => {
    const frame = () => new Promise(requestAnimationFrame);
    const start = performance.now();
    row.click();
    while (!document.querySelector('.items')?.textContent.includes(last)) await frame();
    await frame();
    return performance.now() - start;
  }, `Message ${MESSAGES}`);
}

/** Every task of the page's main thread, which the panel shares with the workbench, while a long reply streams in. */
async function streaming({ window, model, rig }) {
  const [traced, sent] = [gate(), gate()];
  model.script(
    traced.before(async (send) => {
      for (let start = 0; start < REPLY.length; start += DELTA_CHARS) {
        send({ content: REPLY.slice(start, start + DELTA_CHARS) });
        await delay(2);
      }
      sent.open();
    }),
  );
  await window.send('Explain at length');
  await window.button('Stop').waitFor();
  await rig.browser.startTracing(window.page, { categories: ['toplevel'] });
  traced.open();
  // Looking at the page for the end would put the tool's own work on that thread.
  await sent.opened;
  await delay(1000);
  const { traceEvents } = JSON.parse(await rig.browser.stopTracing());
  await window.button('Stop').waitFor({ state: 'detached' });
  const threadOf = ({ pid, tid }) => `${pid}/${tid}`;
  const mainThreads = new Set(traceEvents.filter(({ args }) => args?.name === 'CrRendererMain').map(threadOf));
  return traceEvents.filter((event) => event.name.endsWith('RunTask') && mainThreads.has(threadOf(event)));
}

function spread(times) {
  const whole = times.map(Math.round);
  return `median ${median(whole)} ms (${Math.min(...whole)} to ${Math.max(...whole)})`;
}

process.env.PINION_BIN_DIR ??= path.join(repository, 'target', 'release');
const project = new Project();
try {
  const { model, rig } = await project.start();
  const [activations, openings, tasks] = [[], [], []];
  for (let run = 0; run < RUNS; run++) {
    activations.push(await activation(await project.reopen({ workspace: project.workspace }, { trust: true })));
  }
  const { window } = project;
  await window.reset();
  model.script(say('Begun.'));
  await window.ask('Begin');
  lengthenNewestConversation(rig.home, MESSAGES);
  for (let run = 0; run < RUNS; run++) openings.push(await opening(window));
  for (let run = 0; run < RUNS; run++) tasks.push(await streaming(project));

  const script = fs.statSync(path.join(repository, 'extension/dist/webview/panel.js')).size;
  console.log(`activation: ${spread(activations)}`);
  console.log(`opening ${MESSAGES} messages: ${spread(openings)}`);
  console.log(`streaming ${RUNS} replies of ${REPLY.length} characters, in ${tasks.flat().length} tasks:`);
  for (const [clock, field] of Object.entries({ wall: 'dur', CPU: 'tdur' })) {
    const times = tasks
      .flat()
      .map((task) => (task[field] ?? 0) / 1000)
      .sort((a, b) => b - a);
    const long = times.filter((time) => time > 50).length;
    console.log(`  by ${clock} time, the longest took ${Math.round(times[0])} ms, and ${long} took over 50 ms`);
  }
  console.log(`the panel's script: ${Math.round(script / 1000)} KB`);
  console.log(`load average: ${os.loadavg()[0].toFixed(1)} on ${os.availableParallelism()} cores`);
} finally {
  await project.stop();
}
