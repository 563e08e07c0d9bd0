// `npm run check-install`: installs Pinion outside the checkout in each way, and has each install mend a bug.
//
//   node scripts/check-install.mjs [--from FOLDER] [vsix] [npm] [archive] [cargo]
//
// With no way named, it checks all four; `cargo` compiles the last commit, which takes minutes. Without `--from`, it
// makes the packages first, from the binaries in PINION_BIN_DIR if that is set.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { KEY, ScriptedModel, calls, edit, say } from '../tests/vscode/support/model.mjs';
import { LAUNCHER } from './package/npm.mjs';
import { BINARIES, platformOf, tar, version } from './package/platforms.mjs';
import { findCargo, heading, isWindows, npm, root, run, which } from './processes.mjs';

const platform = platformOf();
const release = `pinion-${version}-${platform.name}`;
const inFolder = (binaries) => ({ binaries, command: [path.join(binaries, `pinion${platform.suffix}`)] });

/** Each installs into `folder`, and gives the command that starts Pinion and the folder of its binaries. */
const WAYS = {
  async vsix(folder, packages) {
    const vsix = path.join(packages, `${release}.vsix`);
    const editor = process.env.PINION_CODE_SERVER ?? which('code-server') ?? which('code') ?? which('codium');
    if (!editor) {
      console.log('skipped: the install by an editor, so the package is only unpacked. Put code-server on PATH.');
      await run(isWindows ? tar : 'unzip', isWindows ? ['-xf', vsix] : ['-q', vsix], { cwd: folder });
      return inFolder(path.join(folder, 'extension', 'bin'));
    }
    const extensions = path.join(folder, 'extensions');
    // code-server runs whichever `node` it finds first, and needs the one installed beside it.
    const PATH = path.dirname(editor) + path.delimiter + process.env.PATH;
    const env = { ...process.env, PATH, XDG_CONFIG_HOME: folder, XDG_DATA_HOME: folder, EXTENSIONS_GALLERY: '{}' };
    const profile = ['--user-data-dir', path.join(folder, 'data'), '--extensions-dir', extensions];
    await run(editor, [...profile, '--install-extension', vsix], { cwd: folder, env });
    const installed = fs.readdirSync(extensions).find((name) => name.startsWith('pinion.pinion'));
    return inFolder(path.join(extensions, installed, 'bin'));
  },

  async npm(folder, packages) {
    const names = [LAUNCHER, `${LAUNCHER}-${platform.name}`];
    const tarballs = names.map((name) => path.join(packages, `${name}-${version}.tgz`));
    fs.writeFileSync(path.join(folder, 'package.json'), '{}');
    // Offline, so that no registry is asked for the other platforms' packages.
    await run(npm, ['install', '--offline', '--ignore-scripts', '--no-audit', ...tarballs], { cwd: folder });
    const command = [npm, 'exec', '--offline', '--prefix', folder, '--', 'pinion'];
    return { command, binaries: path.join(folder, 'node_modules', names[1]) };
  },

  async archive(folder, packages) {
    await run(tar, ['-xf', path.join(packages, release + platform.archive)], { cwd: folder });
    return inFolder(path.join(folder, release));
  },

  async cargo(folder) {
    const source = ['--git', pathToFileURL(path.resolve(root)).href];
    await run(findCargo(), ['install', '--locked', ...source, '--root', folder, ...BINARIES], { cwd: folder });
    return inFolder(path.join(folder, 'bin'));
  },
};

/** The main job: read a file, edit it, pass the project's test, and undo it all. */
async function mendBug({ command: [program, ...first], binaries }, folder, model) {
  const [project, buggy] = [path.join(folder, 'my project'), 'export const add = (a, b) => a - b;\n'];
  const source = path.join(project, 'add.mjs');
  fs.mkdirSync(project);
  fs.writeFileSync(source, buggy);
  fs.writeFileSync(path.join(project, 'test.mjs'), "import { add } from './add.mjs';\nprocess.exit(add(2, 3) - 5);\n");
  const env = {
    ...process.env,
    PINION_HOME: path.join(folder, 'home'),
    PINION_PROVIDER: 'openai-chat',
    PINION_BASE_URL: `${model.origin}/v1`,
    PINION_MODEL: 'scripted',
    PINION_API_KEY: KEY,
  };
  const pinion = async (...args) =>
    (await run(program, [...first, ...args], { cwd: project, env, capture: true })).stdout.trim();

  assert.equal(await pinion('--version'), `pinion ${version}`);
  await run(path.join(binaries, `pinion-local${platform.suffix}`), ['--help'], { capture: true });
  model.script(calls(['read_file', { path: 'add.mjs' }]), calls(edit('add.mjs', 'a - b', 'a + b')), say('Mended.'));
  const lines = await pinion('run', '--json', '--approve', 'all', '--verify', 'node test.mjs', 'Mend add.');
  const { status, changed, verification, checkpoint } = JSON.parse(lines.split('\n').at(-1));
  assert.deepEqual([status, changed, verification.state], ['done', ['add.mjs'], 'verified']);
  assert.equal(fs.readFileSync(source, 'utf8'), buggy.replace('-', '+'));
  await pinion('history', 'rollback', '--id', checkpoint);
  assert.equal(fs.readFileSync(source, 'utf8'), buggy);
}

async function checkAll(scratch, model) {
  const { values, positionals } = parseArgs({ options: { from: { type: 'string' } }, allowPositionals: true });
  const ways = positionals.length > 0 ? [...new Set(positionals)] : Object.keys(WAYS);
  const unknown = ways.find((way) => !Object.hasOwn(WAYS, way));
  if (unknown) throw new Error(`There is no way ${unknown}. Name any of ${Object.keys(WAYS).join(', ')}.`);
  const packages = path.resolve(values.from ?? path.join(scratch, 'packages'));
  if (!values.from && ways.some((way) => way !== 'cargo')) {
    await run(process.execPath, ['scripts/package.mjs', '--out', packages]);
  }
  for (const way of ways) {
    heading(`Installing by ${way}`);
    const folder = path.join(scratch, way);
    fs.mkdirSync(folder);
    await mendBug(await WAYS[way](folder, packages), folder, model);
  }
  heading(`Each of these installs mended the bug: ${ways.join(', ')}.`);
}

const scratch = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'pinion-install-')));
process.on('exit', () => fs.rmSync(scratch, { recursive: true, force: true, maxRetries: 5 }));
const model = await ScriptedModel.start();
try {
  await checkAll(scratch, model);
} catch (error) {
  console.error(`\nnpm run check-install: ${error.message}`);
  process.exitCode = 1;
} finally {
  model.stop();
}
