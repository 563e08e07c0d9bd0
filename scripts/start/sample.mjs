// Makes a scratch copy of the sample project, so that the repository's own stays broken.

import { cpSync, mkdtempSync, realpathSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { heading, npm, root, run } from '../processes.mjs';

export async function copySample() {
  const sample = realpathSync(mkdtempSync(path.join(os.tmpdir(), 'pinion-sample-')));
  heading(`Copying the sample project to ${sample}`);
  cpSync(path.join(root, 'tests', 'sample'), sample, { recursive: true });
  await run(npm, ['install', '--include=dev', '--prefer-offline', '--no-audit', '--no-fund'], { cwd: sample });
  return sample;
}
