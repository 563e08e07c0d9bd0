// Builds `pinion` and `pinion-local`, or takes them from the folder that PINION_BIN_DIR names.

import { existsSync } from 'node:fs';
import path from 'node:path';
import { findCargo, heading, isWindows, run, targetFolder } from '../processes.mjs';

export async function locateBinaries() {
  const prebuilt = process.env.PINION_BIN_DIR;
  const cargo = prebuilt ? undefined : findCargo();
  const folder = cargo ? path.join(await targetFolder(cargo), 'release') : path.resolve(prebuilt);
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
