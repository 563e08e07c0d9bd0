// Chooses between the user's own model and the built-in one, and builds in the order that suits the choice.

import { existsSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { attempt, heading, isWindows, run, which } from '../processes.mjs';

/**
 * Builds what the chosen model needs. Returns the `variables` that select it, and `ready`, which waits for a
 * download that may still be going on.
 *
 * Only `pinion` can say whether the user has a model, but the download should run while `pinion` compiles.
 * So the download starts first only where nothing suggests that there is one.
 */
export async function buildWithModel(binaries, sample) {
  const wantsBuiltIn = process.env.PINION_PROVIDER === 'local';
  let download = wantsBuiltIn || !mayHaveModel(binaries) ? await startDownload(binaries) : undefined;
  await binaries.build('pinion');
  if (!wantsBuiltIn && (await hasModel(binaries, sample))) {
    download?.cancel();
    heading('Using the model that you already have');
    return { variables: {}, ready: async () => {} };
  }
  download ??= await startDownload(binaries);
  return { variables: { PINION_PROVIDER: 'local' }, ready: download.finish };
}

function mayHaveModel(binaries) {
  const { PINION_HOME, APPDATA, XDG_CONFIG_HOME } = process.env;
  const configs = (isWindows ? APPDATA : XDG_CONFIG_HOME) || path.join(os.homedir(), '.config');
  const suggestive = /_API_KEY$|^(PINION_(PROVIDER|MODEL|BASE_URL)|OLLAMA_HOST)$/;
  return (
    Object.entries(process.env).some(([name, value]) => value && suggestive.test(name)) ||
    existsSync(path.join(PINION_HOME || path.join(configs, 'pinion'), 'config.json')) ||
    ['ollama', 'lms'].some((program) => which(program)) ||
    existsSync(binaries.path('pinion'))
  );
}

async function hasModel(binaries, sample) {
  const { stdout } = await run(binaries.path('pinion'), ['models', '--json'], { cwd: sample, capture: true });
  return JSON.parse(stdout).some((model) => !model.id.startsWith('local/'));
}

async function startDownload(binaries) {
  await binaries.build('pinion-local');
  heading('Preparing the built-in model, which needs no key');
  const controller = new AbortController();
  const outcome = attempt(binaries.path('pinion-local'), ['prepare'], { signal: controller.signal });
  return {
    cancel: () => controller.abort(),
    async finish() {
      const { ok, stderr } = await outcome;
      if (ok) return;
      throw new Error(
        `The built-in model could not be prepared: ${stderr || 'the cause is in the output above'}. ` +
          'Run this again to resume, or set a key such as ANTHROPIC_API_KEY to do without it.',
      );
    },
  };
}
