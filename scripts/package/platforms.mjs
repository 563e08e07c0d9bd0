// The platforms that Pinion is released for, under the names that both npm and VS Code use.

import { readFileSync } from 'node:fs';
import path from 'node:path';
import { isWindows, root } from '../processes.mjs';

export const BINARIES = ['pinion', 'pinion-local'];
export const version = /^version = "(.+)"$/m.exec(readFileSync(path.join(root, 'Cargo.toml'), 'utf8'))[1];
// Windows' own tar knows zip, which the one from Git that often comes first on PATH does not.
export const tar = isWindows ? path.join(process.env.SystemRoot, 'System32', 'tar.exe') : 'tar';

const SYSTEMS = { linux: 'unknown-linux-musl', darwin: 'apple-darwin', win32: 'pc-windows-msvc' };
const PROCESSORS = { x64: 'x86_64', arm64: 'aarch64' };

export const PLATFORMS = Object.entries(SYSTEMS).flatMap(([os, system]) =>
  Object.entries(PROCESSORS).map(([cpu, processor]) => ({
    name: `${os}-${cpu}`,
    os,
    cpu,
    target: `${processor}-${system}`,
    suffix: os === 'win32' ? '.exe' : '',
    archive: os === 'win32' ? '.zip' : '.tar.gz',
  })),
);

/** The platform of a Rust target, or else this machine's. */
export function platformOf(target) {
  const here = `${process.platform}-${process.arch}`;
  const platform = PLATFORMS.find((platform) => (target ? platform.target === target : platform.name === here));
  if (platform) return platform;
  const known = PLATFORMS.map((platform) => platform.target).join(', ');
  throw new Error(`There are no packages for ${target ?? here}. Give --target one of ${known}.`);
}
