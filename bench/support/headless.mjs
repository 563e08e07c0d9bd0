// Runs `pinion run` in a scratch workspace against the tests' scripted model.

import { spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { KEY, ScriptedModel } from '../../tests/vscode/support/model.mjs';

/** Calls `use` with the workspace's path, the model, Pinion's environment, and a function that starts Pinion. */
export async function inScratch(pinion, use) {
  const folder = mkdtempSync(join(tmpdir(), 'pinion-bench-'));
  const [workspace, home] = ['workspace', 'home'].map((name) => join(folder, name));
  [workspace, home].forEach((path) => mkdirSync(path));
  const model = await ScriptedModel.start();
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    PINION_HOME: join(home, 'pinion'),
    PINION_PROVIDER: 'openai-chat',
    PINION_BASE_URL: `${model.origin}/v1`,
    PINION_MODEL: 'scripted',
    PINION_API_KEY: KEY,
    PINION_CONTEXT_WINDOW: '1000000',
  };
  const start = (...args) => spawn(resolve(pinion), args, { cwd: workspace, env, stdio: ['ignore', 'ignore', 'pipe'] });
  try {
    return await use({ workspace, model, env, start });
  } finally {
    model.stop();
    rmSync(folder, { recursive: true, force: true });
  }
}
