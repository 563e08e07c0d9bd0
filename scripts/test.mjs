// `npm test`: installs what it needs and runs every check, the quickest first.

import { existsSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { attempt, findCargo, heading, installPackages, npm, root, targetFolder, which } from './processes.mjs';

function workflowCheck() {
  const folder = path.join(root, '.github/workflows');
  const actionlint = which('actionlint');
  if (actionlint && existsSync(folder)) {
    return [['actionlint', actionlint, readdirSync(folder).map((name) => path.join(folder, name))]];
  }
  console.log('skipped: the check of the GitHub workflows. Put actionlint on PATH to run it.');
  return [];
}

async function test() {
  const cargo = findCargo();
  await installPackages();
  const env = { ...process.env, PINION_BIN_DIR: path.join(await targetFolder(cargo), 'debug') };
  const checks = [
    ['rustfmt', cargo, ['fmt', '--all', '--check']],
    ['ESLint and Prettier', npm, ['run', '--silent', 'lint']],
    ['tsc', npm, ['run', '--silent', 'typecheck']],
    ...workflowCheck(),
    ['clippy', cargo, ['clippy', '--workspace', '--all-targets', '--locked', '--', '--deny', 'warnings']],
    ['Rust tests', cargo, ['test', '--workspace', '--locked', '--no-fail-fast']],
    ['VS Code tests', npm, ['run', '--silent', 'test:vscode'], { env }],
  ];
  const failed = [];
  for (const [name, program, args, options] of checks) {
    heading(name);
    if (!(await attempt(program, args, options)).ok) failed.push(name);
  }
  if (failed.length > 0) throw new Error(`These checks failed: ${failed.join(', ')}.`);
  heading('Every check that could run has passed. A line above that says "skipped" tells how to run the rest.');
}

try {
  await test();
} catch (error) {
  console.error(`\nnpm test: ${error.message}`);
  process.exit(1);
}
