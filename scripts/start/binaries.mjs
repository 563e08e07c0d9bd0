// Builds `pinion` and `pinion-local`, or takes them from the folder that PINION_BIN_DIR names.

import { existsSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { heading, isWindows, run, which } from './processes.mjs';

export async function locateBinaries() {
  const prebuilt = process.env.PINION_BIN_DIR;
  const cargo = prebuilt ? undefined : findCargo();
  const folder = cargo ? await releaseFolder(cargo) : path.resolve(prebuilt);
  const pathOf = (name) => path.join(folder, isWindows ? `${name}.exe` : name);
  return {
    folder,
    path: pathOf,
    async build(name) {
      if (cargo) {
        heading(`Building ${name}${existsSync(pathOf(name)) ? '' : ', which takes some minutes the first time'}`);
        // Naming both packages gives both builds the same features, so what they share is compiled once.
        await run(cargo, ['build', '--release', '--locked', '-p', 'pinion', '-p', 'pinion-local', '--bin', name]);
      }
      if (!existsSync(pathOf(name))) {
        throw new Error(`${pathOf(name)} is missing. Set PINION_BIN_DIR only to a folder that holds it.`);
      }
    },
  };
}

function findCargo() {
  // A shell opened before rustup ran does not have it on PATH yet.
  const cargo = which('cargo', [path.join(process.env.CARGO_HOME ?? path.join(os.homedir(), '.cargo'), 'bin')]);
  if (!cargo) throw new Error('Rust was not found. Install it from https://rustup.rs and run this again.');
  return cargo;
}

async function releaseFolder(cargo) {
  const { stdout } = await run(cargo, ['metadata', '--no-deps', '--format-version', '1'], { capture: true });
  return path.join(JSON.parse(stdout).target_directory, 'release');
}
