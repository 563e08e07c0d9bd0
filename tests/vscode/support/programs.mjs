// Finds the programs that the editor tests need.
import { existsSync, statSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { chromium } from 'playwright-core';
import { which } from '../../../scripts/processes.mjs';

export const repository = fileURLToPath(new URL('../../..', import.meta.url));

/** The programs' paths, and advice on each one that is missing. */
export function findPrograms() {
  const { PINION_CODE_SERVER, PINION_CHROMIUM } = process.env;
  const codeServer = PINION_CODE_SERVER ?? which('code-server');
  const browsers = ['chromium', 'chromium-browser', 'google-chrome'].map((name) => which(name));
  const browser = PINION_CHROMIUM ?? [...browsers, chromium.executablePath()].find((file) => file && existsSync(file));
  const missing = [
    !(codeServer && existsSync(codeServer)) &&
      'code-server 4.104 or newer: install it (`micromamba install -c conda-forge code-server`) and put it on PATH, or name it in PINION_CODE_SERVER.',
    !(browser && existsSync(browser)) &&
      'Chromium: install it (`npx playwright-core install chromium`), or name it in PINION_CHROMIUM.',
  ];
  return { codeServer, browser, missing: missing.filter(Boolean) };
}

/** The folder that PINION_BIN_DIR names, or else that of the newest build. */
export function findBinaries() {
  const target = process.env.CARGO_TARGET_DIR ?? path.join(repository, 'target');
  const folders = process.env.PINION_BIN_DIR
    ? [process.env.PINION_BIN_DIR]
    : ['debug', 'release'].map((name) => path.join(target, name));
  const builtAt = (folder) => statSync(path.join(folder, 'pinion'), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const [newest] = folders.filter(builtAt).sort((a, b) => builtAt(b) - builtAt(a));
  if (!newest) throw new Error(`There is no pinion in ${folders.join(' or ')}. Run \`cargo build\` first.`);
  return path.resolve(newest);
}
