// One code-server with the packaged extension, and one browser.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import os from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import { createVSIX } from '@vscode/vsce';
import { chromium } from 'playwright-core';
import { packageExtension } from '../../../extension/scripts/package.mjs';
import { findBinaries, findPrograms, repository } from './programs.mjs';
import { until } from './until.mjs';
import { Window } from './window.mjs';

const SETTINGS = {
  'workbench.startupEditor': 'none',
  'workbench.tips.enabled': false,
  'workbench.colorTheme': 'Dark Modern',
  'workbench.reduceMotion': 'on',
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'workbench.welcomePage.walkthroughs.openOnInstall': false,
  'chat.disableAIFeatures': true,
  'telemetry.telemetryLevel': 'off',
  'extensions.autoCheckUpdates': false,
  'extensions.autoUpdate': false,
  'extensions.ignoreRecommendations': true,
  'typescript.disableAutomaticTypeAcquisition': true,
  'json.schemaDownload.enable': false,
  'npm.fetchOnlinePackageInfo': false,
  'files.autoSave': 'off',
  'files.hotExit': 'off',
  'editor.minimap.enabled': false,
  'editor.quickSuggestions': { other: 'off' },
  'editor.cursorBlinking': 'solid',
  'terminal.integrated.gpuAcceleration': 'off',
  'security.workspace.trust.startupPrompt': 'always',
};
const BROWSER_FLAGS = ['--disable-gpu', '--disable-quic', '--no-first-run', '--disable-background-networking'];
const SERVER_FLAGS = [
  '--disable-telemetry',
  '--disable-update-check',
  '--disable-getting-started-override',
  '--disable-proxy',
];

export class Rig {
  folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'pinion-vscode-')));
  home = path.join(this.folder, 'pinion');
  programs = findPrograms();
  /** The companion extension of each window connects here. */
  companions = net.createServer();

  /** The editor gets `env` and little else, so that the developer's own keys and settings stay out. */
  async start(env = {}) {
    process.once('exit', () => this.kill());
    for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));
    await once(this.companions.listen(0, '127.0.0.1'), 'listening');
    const { codeServer, browser } = this.programs;
    const options = {
      cwd: this.folder,
      env: {
        // The launcher runs whichever `node` it finds first, and needs the one installed beside it.
        PATH: path.dirname(codeServer) + path.delimiter + process.env.PATH,
        HOME: this.folder,
        LANG: 'C.UTF-8',
        SHELL: '/bin/bash',
        EXTENSIONS_GALLERY: '{}',
        PINION_HOME: this.home,
        COMPANION_PORT: String(this.companions.address().port),
        ...env,
      },
    };
    this.write('data/User/settings.json', JSON.stringify(SETTINGS));
    const flags = ['config.yaml', 'data', 'extensions'].flatMap((name, index) => [
      ['--config', '--user-data-dir', '--extensions-dir'][index],
      path.join(this.folder, name),
    ]);
    await this.install(flags, options);
    const address = ['--bind-addr', '127.0.0.1:0', '--auth', 'none'];
    this.server = spawn(codeServer, [...flags, ...address, ...SERVER_FLAGS], { ...options, detached: true });
    this.log = '';
    for (const stream of [this.server.stdout, this.server.stderr]) stream.on('data', (data) => (this.log += data));
    this.browser = await chromium.launch({ executablePath: browser, args: BROWSER_FLAGS });
    this.origin = await until(() => /listening on (http:\/\/[\d.:]+)/.exec(this.log)?.[1], 'code-server to listen');
  }

  async install(flags, options) {
    const [pinion, companion] = ['pinion.vsix', 'companion.vsix'].map((name) => path.join(this.folder, name));
    const { log } = console;
    // vsce lists every file that it packs.
    console.log = () => {};
    try {
      await packageExtension(pinion);
      const cwd = path.join(repository, 'tests/vscode/companion');
      const leave = { allowMissingRepository: true, skipLicense: true, allowStarActivation: true, dependencies: false };
      await createVSIX({ cwd, packagePath: companion, ...leave });
    } finally {
      console.log = log;
    }
    const extensions = [pinion, companion].flatMap((file) => ['--install-extension', file]);
    await promisify(execFile)(this.programs.codeServer, [...flags, ...extensions], options);
    // Zipping a debug build would take longer than the tests, so the binaries are put where the package would have them.
    const installed = fs
      .readdirSync(path.join(this.folder, 'extensions'))
      .find((name) => name.startsWith('pinion.pinion'));
    this.binaries = path.join(this.folder, 'extensions', installed, 'bin');
    for (const name of ['pinion', 'pinion-local']) {
      const built = path.join(findBinaries(), name);
      if (fs.existsSync(built)) fs.cpSync(built, path.join(this.binaries, name), { dereference: true });
    }
  }

  write(name, text) {
    const file = path.resolve(this.folder, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, text);
    return file;
  }

  /** Opens `{ folder }`, `{ workspace }` or `{ ew: true }`, which is an empty window. */
  async open(target, options) {
    const window = new Window(this);
    await window.load(`${this.origin}/?${new URLSearchParams(target)}`.replaceAll('+', '%20'), options);
    return window;
  }

  kill() {
    try {
      if (this.server) process.kill(-this.server.pid, 'SIGKILL');
    } catch {
      // It has ended already.
    }
    this.server = undefined;
  }

  async stop() {
    await this.browser?.close();
    this.kill();
    this.companions.close();
    await fs.promises.rm(this.folder, { recursive: true, force: true, maxRetries: 10 });
  }
}
