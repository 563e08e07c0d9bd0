// The npm packages: one for each platform's binaries, and a launcher for which npm picks among them. None has a script.

import { cpSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { npm, root, run } from '../processes.mjs';
import { PLATFORMS, version } from './platforms.mjs';

export const LAUNCHER = 'pinion-agent';

/** Packs a folder of binaries. It names no `libc`, since the released Linux binaries are static. */
export function packPlatform({ name, os, cpu }, folder, out) {
  const description = `Pinion's binaries for ${name}`;
  return pack(folder, out, { name: `${LAUNCHER}-${name}`, description, os: [os], cpu: [cpu], preferUnplugged: true });
}

export function packLauncher(folder, out) {
  cpSync(path.join(root, 'scripts/package/launcher.cjs'), path.join(folder, 'pinion.cjs'));
  cpSync(path.join(root, 'LICENSE'), path.join(folder, 'LICENSE'));
  return pack(folder, out, {
    name: LAUNCHER,
    description: 'A coding agent that lives in a language server',
    bin: { pinion: 'pinion.cjs' },
    engines: { node: '>=18' },
    optionalDependencies: Object.fromEntries(PLATFORMS.map(({ name }) => [`${LAUNCHER}-${name}`, version])),
  });
}

async function pack(folder, out, manifest) {
  writeFileSync(path.join(folder, 'package.json'), JSON.stringify({ ...manifest, version, license: 'MIT' }, null, 2));
  await run(npm, ['pack', '--pack-destination', out], { cwd: folder, capture: true });
  return path.join(out, `${manifest.name}-${version}.tgz`);
}
