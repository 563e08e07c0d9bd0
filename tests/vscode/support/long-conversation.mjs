import fs from 'node:fs';
import path from 'node:path';

const OUTPUT = Array.from({ length: 200 }, (_, line) => `test suite::case_${line} ... ok`).join('\n');
const CODE =
  'export function total(items: Item[]): number {\n  return items.reduce((sum, item) => sum + item.price, 0);\n}\n';

/** Adds `count` items to the newest stored conversation: questions, commands with long output, and replies with code. */
export function lengthenNewestConversation(home, count) {
  const [file] = fs
    .readdirSync(home, { recursive: true })
    .filter((name) => /conversations.*\.jsonl$/.test(name))
    .map((name) => path.join(home, name))
    .sort((a, b) => fs.statSync(b).mtimeMs - fs.statSync(a).mtimeMs);
  let parent = JSON.parse(fs.readFileSync(file, 'utf8').trim().split('\n').at(-1)).id;
  const records = Array.from({ length: count }, (_, index) => {
    const number = index + 1;
    const item = [
      {
        kind: 'assistant',
        text: `Message ${number}, with **code**:\n\n\`\`\`ts\n${CODE.repeat(4)}\`\`\``,
        reasoning: '',
        state: 'complete',
      },
      { kind: 'user', text: `Message ${number}`, attachments: [] },
      {
        kind: 'tool',
        name: 'run_command',
        title: `Message ${number}`,
        access: 'execute',
        state: 'done',
        output: OUTPUT,
        diff: null,
        file: null,
        durationMs: 5,
      },
    ][number % 3];
    return `${JSON.stringify({ id: parent + 1, parent: parent++, body: { item: { id: 1000 + number, ...item } } })}\n`;
  });
  fs.appendFileSync(file, records.join(''));
  return path.basename(file, '.jsonl');
}
