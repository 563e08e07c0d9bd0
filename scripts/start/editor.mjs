// Packages the extension and opens it in a profile of its own, which leaves the user's editor as it was.

import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { attempt, heading, installPackages, isWindows, npm, root, run, which } from '../processes.mjs';

const SETTINGS = {
  'workbench.startupEditor': 'none',
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'chat.disableAIFeatures': true,
  'telemetry.telemetryLevel': 'off',
};
const HINT = 'In src/receipt.ts, put the cursor on the underlined word and choose "Fix this" from the light bulb.';

export function findEditor() {
  const screens = ['DISPLAY', 'WAYLAND_DISPLAY', 'WSL_DISTRO_NAME', 'VSCODE_IPC_HOOK_CLI'];
  const hasScreen = process.platform !== 'linux' || screens.some((name) => process.env[name]);
  const names = [...(hasScreen ? ['code', 'codium', 'code-insiders'] : []), 'code-server'];
  return names.map((name) => ({ name, program: which(name) })).find((editor) => editor.program);
}

export async function packageExtension(binaries) {
  heading('Packaging the extension');
  await installPackages();
  await run(npm, ['run', 'package'], { env: { ...process.env, PINION_BIN_DIR: binaries.folder } });
  return path.join(root, 'dist', 'pinion.vsix');
}

export async function openEditor({ name, program }, extension, sample, env) {
  heading(`Opening ${name}`);
  const profile = path.join(root, '.cache', 'start', name);
  const settings = path.join(profile, 'data', 'User', 'settings.json');
  if (!existsSync(settings)) {
    mkdirSync(path.dirname(settings), { recursive: true });
    writeFileSync(settings, JSON.stringify(SETTINGS, null, 2));
  }
  // Relative to the profile, because some launchers split their arguments at spaces.
  const flags = ['--user-data-dir', 'data', '--extensions-dir', 'extensions'];
  if (name === 'code-server') flags.push('--config', 'config.yaml');
  // A launcher may run whichever `node` it finds first, and needs the one installed beside it.
  const PATH = name === 'code-server' ? path.dirname(program) + path.delimiter + env.PATH : undefined;
  const options = { cwd: profile, env: { ...env, ...(PATH && { PATH }) } };
  await run(program, [...flags, '--install-extension', path.relative(profile, extension), '--force'], options);
  if (name === 'code-server') return serveInBrowser(program, flags, sample, options);
  await run(program, [...flags, '--new-window', sample, path.join(sample, 'src', 'receipt.ts')], options);
  console.log(HINT);
}

async function serveInBrowser(program, flags, sample, options) {
  const port = await freePort();
  // The editor has a terminal, so other users of this machine must not get in.
  const PASSWORD = randomBytes(9).toString('hex');
  const quiet = ['--disable-telemetry', '--disable-update-check', '--disable-getting-started-override'];
  const args = [...flags, ...quiet, '--bind-addr', `127.0.0.1:${port}`, '--auth', 'password'];
  let ended = false;
  const settings = { ...options, env: { ...options.env, PASSWORD }, detached: !isWindows };
  const server = run(program, args, settings).finally(() => (ended = true));
  const announce = async () => {
    while (!ended && !(await isListening(port))) await delay(250);
    if (ended) return;
    const url = `http://127.0.0.1:${port}/?folder=${encodeURIComponent(sample)}`;
    heading(`Open ${url} and enter the password ${PASSWORD}\n${HINT}\nCtrl+C stops the editor.`);
    const opener = which({ darwin: 'open', win32: 'explorer' }[process.platform] ?? 'xdg-open');
    if (opener) await attempt(opener, [url], { capture: true });
  };
  await Promise.all([server, announce()]);
}

async function freePort() {
  const server = net.createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

function isListening(port) {
  return fetch(`http://127.0.0.1:${port}/healthz`).then(
    (response) => response.ok,
    () => false,
  );
}
