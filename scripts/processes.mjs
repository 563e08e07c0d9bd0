// Finds and runs other programs the same way on every platform, and ends them when this one ends.

import { spawn } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url));
export const isWindows = process.platform === 'win32';

/** How to end each child that is still running. */
const running = new Set();
process.on('exit', () => running.forEach((end) => end()));
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
  process.on(signal, () => process.exit(128 + os.constants.signals[signal]));
}

export function heading(text) {
  const seconds = Math.round(process.uptime());
  console.log(`\n[${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, '0')}] ${text}`);
}

/** The full path of a program on PATH or in `otherFolders`. */
export function which(name, otherFolders = []) {
  const folders = [...(process.env.PATH ?? '').split(path.delimiter).filter(Boolean), ...otherFolders];
  const endings = isWindows ? ['.exe', '.cmd', '.bat'] : [''];
  return folders.flatMap((folder) => endings.map((ending) => path.resolve(folder, name + ending))).find(isProgram);
}

function isProgram(file) {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/**
 * Resolves to `{ ok, stdout, stderr }` and never rejects. Output is shown unless `capture` is set.
 * The program gets no stdin, so nothing can wait for an answer. `signal` ends it.
 * With `detached`, its own children are ended with it.
 */
export function attempt(program, args, { capture = false, ...options } = {}) {
  const output = capture ? 'pipe' : 'inherit';
  const settings = { cwd: root, stdio: ['ignore', output, output], ...options };
  // Windows runs a batch file, which npm and code are, only through the shell.
  const child = /\.(cmd|bat)$/i.test(program)
    ? spawn([program, ...args].map((word) => `"${word}"`).join(' '), { ...settings, shell: true })
    : spawn(program, args, settings);
  const end = () => (options.detached && child.pid ? process.kill(-child.pid) : child.kill());
  running.add(end);
  const result = { stdout: '', stderr: '' };
  child.stdout?.setEncoding('utf8').on('data', (text) => (result.stdout += text));
  child.stderr?.setEncoding('utf8').on('data', (text) => (result.stderr += text));
  return new Promise((resolve) => {
    child.on('error', (error) => resolve({ ...result, ok: false, stderr: error.message }));
    child.on('close', (code) => resolve({ ...result, ok: code === 0 }));
  }).finally(() => running.delete(end));
}

/** Like `attempt`, but a failure is an error. */
export async function run(program, args, options) {
  const result = await attempt(program, args, options);
  if (!result.ok) {
    throw new Error(`\`${[path.basename(program), ...args].join(' ')}\` failed.\n${result.stderr}`.trimEnd());
  }
  return result;
}

export const npm = which('npm', [path.dirname(process.execPath)]) ?? 'npm';

export async function installPackages() {
  const modified = (file) => statSync(path.join(root, file), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (modified('node_modules/.package-lock.json') >= modified('package-lock.json')) return;
  heading('Installing packages');
  await run(npm, ['ci', '--include=dev', '--no-audit', '--no-fund']);
}

export function findCargo() {
  // A shell opened before rustup ran does not have it on PATH yet.
  const cargo = which('cargo', [path.join(process.env.CARGO_HOME ?? path.join(os.homedir(), '.cargo'), 'bin')]);
  if (!cargo) throw new Error('Rust was not found. Install it from https://rustup.rs and run this again.');
  return cargo;
}

export async function targetFolder(cargo) {
  const { stdout } = await run(cargo, ['metadata', '--no-deps', '--format-version', '1'], { capture: true });
  return JSON.parse(stdout).target_directory;
}
