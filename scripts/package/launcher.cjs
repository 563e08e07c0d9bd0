#!/usr/bin/env node
// The npm package's `pinion`: runs the binary from the package that npm installed for this platform.

const { spawn } = require('node:child_process');
const { constants } = require('node:os');

const isWindows = process.platform === 'win32';
const wanted = `${require('./package.json').name}-${process.platform}-${process.arch}`;

function fail(message) {
  console.error(`error: ${message}`);
  process.exit(1);
}

function locate() {
  try {
    return require.resolve(`${wanted}/pinion${isWindows ? '.exe' : ''}`);
  } catch {
    fail(
      `Pinion's binary is in the package ${wanted}, which is missing. Install that too, or build Pinion with Cargo.`,
    );
  }
}

const [binary, args] = [locate(), process.argv.slice(2)];
const child = spawn(binary, args, { stdio: 'inherit' });
child.on('error', (error) => fail(`${binary} can't be run: ${error.message}. Install it again.`));
child.on('exit', (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
  // A terminal sends Ctrl+C to the child too, which must not hear it twice. On Windows, `kill` would end it outright.
  const reachesChild = isWindows || (signal === 'SIGINT' && require('node:tty').isatty(0));
  process.on(signal, () => reachesChild || child.kill(signal));
}
