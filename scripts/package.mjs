// `npm run dist`: makes every package for one platform, in dist/.
//
//   node scripts/package.mjs [--target RUST_TARGET] [--out FOLDER]
//
// It builds the binaries, unless PINION_BIN_DIR names a folder that holds them.

import { chmodSync, cpSync, mkdirSync, mkdtempSync, rmSync, statSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { packLauncher, packPlatform } from './package/npm.mjs';
import { BINARIES, platformOf, tar, version } from './package/platforms.mjs';
import { findCargo, heading, installPackages, root, run, targetFolder } from './processes.mjs';

const MAX_PINION_BYTES = 50_000_000;

async function buildBinaries(target) {
  if (process.env.PINION_BIN_DIR) return path.resolve(process.env.PINION_BIN_DIR);
  heading('Building the binaries');
  const cargo = findCargo();
  const packages = BINARIES.flatMap((name) => ['-p', name]);
  await run(cargo, ['build', '--release', '--locked', ...packages, ...(target ? ['--target', target] : [])]);
  return path.join(await targetFolder(cargo), target ?? '', 'release');
}

function stage(built, platform, folder) {
  for (const name of BINARIES) {
    const [from, to] = [built, folder].map((parent) => path.join(parent, name + platform.suffix));
    const size = statSync(from, { throwIfNoEntry: false })?.size;
    if (!size) throw new Error(`${from} is missing. Build it, or unset PINION_BIN_DIR.`);
    if (name === 'pinion' && size >= MAX_PINION_BYTES) {
      throw new Error(`${from} has ${size} bytes, and must stay under 50 MB. Package a release build, or slim it.`);
    }
    cpSync(from, to, { dereference: true });
    chmodSync(to, 0o755);
  }
  cpSync(path.join(root, 'LICENSE'), path.join(folder, 'LICENSE'));
}

async function packageAll(scratch) {
  const options = { target: { type: 'string' }, out: { type: 'string', default: path.join(root, 'dist') } };
  const { values } = parseArgs({ options });
  const [platform, out] = [platformOf(values.target), path.resolve(values.out)];
  const name = `pinion-${version}-${platform.name}`;
  const staged = path.join(scratch, name);
  stage(await buildBinaries(values.target), platform, staged);
  mkdirSync(out, { recursive: true });

  heading('Making the archive and the npm packages');
  const archive = path.join(out, name + platform.archive);
  // `-a` picks the format by the name. Without the variable, macOS would add a `._` file for each one.
  await run(tar, ['-caf', archive, name], { cwd: scratch, env: { ...process.env, COPYFILE_DISABLE: '1' } });
  const made = [archive, await packPlatform(platform, staged, out), await packLauncher(path.join(scratch, 'npm'), out)];

  await installPackages();
  heading('Making the extension');
  // Imported only now, since it needs the packages.
  const { packageExtension } = await import('../extension/scripts/package.mjs');
  // Static binaries suit Alpine too, which VS Code counts as a platform of its own.
  const alpine = values.target?.endsWith('-musl') ? [`alpine-${platform.cpu}`] : [];
  for (const target of [platform.name, ...alpine]) {
    made.push(path.join(out, `pinion-${version}-${target}.vsix`));
    await packageExtension(made.at(-1), staged, target);
  }
  heading(`Made:\n${made.join('\n')}`);
}

const scratch = mkdtempSync(path.join(os.tmpdir(), 'pinion-package-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));
try {
  await packageAll(scratch);
} catch (error) {
  console.error(`\nnpm run dist: ${error.message}`);
  process.exit(1);
}
