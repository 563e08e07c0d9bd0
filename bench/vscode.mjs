// Measures the extension in real VS Code: `cargo build --release && node bench/vscode.mjs`.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { lengthenNewestConversation } from '../tests/vscode/support/long-conversation.mjs';
import { say } from '../tests/vscode/support/model.mjs';
import { repository } from '../tests/vscode/support/programs.mjs';
import { Project } from '../tests/vscode/support/project.mjs';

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

/** The tasks over 50 ms on the panel's main thread while a long reply streams in. */
async function streaming(window, model) {
  model.script(async (send) => {
    await window.inPanel(() => {
      window.longTasks = [];
      const note = (list) => window.longTasks.push(...list.getEntries().map(({ duration }) => duration));
      window.observer?.disconnect();
      window.observer = new PerformanceObserver(note);
      window.observer.observe({ type: 'longtask' });
    });
    for (let start = 0; start < REPLY.length; start += DELTA_CHARS) {
      send({ content: REPLY.slice(start, start + DELTA_CHARS) });
      await delay(2);
    }
    // Waiting for the end by looking at the page would put the tool's own work on that thread.
    finish();
  });
  let finish;
  const sent = new Promise((resolve) => (finish = resolve));
  await window.send('Explain at length');
  await sent;
  await delay(1000);
  const tasks = await window.inPanel(() => window.longTasks);
  await window.button('Stop').waitFor({ state: 'detached' });
  return tasks;
}

function spread(times) {
  const sorted = times.map(Math.round).sort((a, b) => a - b);
  return `median ${sorted[sorted.length >> 1]} ms (${sorted[0]} to ${sorted.at(-1)})`;
}

process.env.PINION_BIN_DIR ??= path.join(repository, 'target', 'release');
const project = new Project();
try {
  const { model, rig } = await project.start();
  const [activations, openings, longTasks] = [[], [], []];
  for (let run = 0; run < RUNS; run++) {
    activations.push(await activation(await project.reopen({ workspace: project.workspace }, { trust: true })));
  }
  const { window } = project;
  await window.reset();
  model.script(say('Begun.'));
  await window.ask('Begin');
  lengthenNewestConversation(rig.home, MESSAGES);
  for (let run = 0; run < RUNS; run++) openings.push(await opening(window));
  for (let run = 0; run < RUNS; run++) longTasks.push(...(await streaming(window, model)));

  const script = fs.statSync(path.join(repository, 'extension/dist/webview/panel.js')).size;
  console.log(`activation: ${spread(activations)}`);
  console.log(`opening ${MESSAGES} messages: ${spread(openings)}`);
  console.log(`tasks over 50 ms in ${RUNS} replies of ${REPLY.length} characters: ${longTasks.join(', ') || 'none'}`);
  console.log(`the panel's script: ${Math.round(script / 1000)} KB`);
  console.log(`load average: ${os.loadavg()[0].toFixed(1)} on ${os.availableParallelism()} cores`);
} finally {
  await project.stop();
}
