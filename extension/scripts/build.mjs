// Bundles the extension into extension/dist. With --watch, keeps doing so.
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import * as esbuild from 'esbuild';

const extension = fileURLToPath(new URL('..', import.meta.url));

/** esbuild copies an external module's exports for each file that imports it, which slows activation. */
const oneImportOfVscode = {
  name: 'one import of vscode',
  setup(build) {
    build.onResolve({ filter: /^vscode$/ }, ({ path, namespace }) =>
      namespace === 'shared' ? { path, external: true } : { path, namespace: 'shared' },
    );
    build.onLoad({ filter: /^vscode$/, namespace: 'shared' }, () => ({ contents: "export * from 'vscode';" }));
  },
};

function bundles(isForRelease) {
  const shared = { absWorkingDir: extension, bundle: true, minify: isForRelease, sourcemap: !isForRelease };
  const host = {
    ...shared,
    entryPoints: { extension: 'src/extension.ts', client: 'src/server/client.ts' },
    outdir: 'dist',
    platform: 'node',
    target: 'node20',
    external: ['./client.js'],
    plugins: [oneImportOfVscode],
    // `import()` becomes `require`, which is the only way that the editor hands out its `vscode` module.
    supported: { 'dynamic-import': false },
  };
  const panel = {
    ...shared,
    entryPoints: { panel: 'webview/main.tsx' },
    outdir: 'dist/webview',
    target: 'es2022',
    charset: 'utf8',
    loader: { '.ttf': 'file', '.svg': 'dataurl' },
    assetNames: '[name]',
  };
  return [host, panel];
}

/** Each language of a review (see src/review/language.ts) has a grammar that only includes the real language's. */
function writeGrammars() {
  const { contributes } = JSON.parse(fs.readFileSync(path.join(extension, 'package.json'), 'utf8'));
  for (const { language, scopeName, path: name } of contributes.grammars) {
    const file = path.join(extension, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(
      file,
      JSON.stringify({ scopeName, patterns: [{ include: scopeName.replace(`.${language}`, '') }] }),
    );
  }
}

/** Builds for release, and gives the files that went into the bundles. */
export async function build() {
  writeGrammars();
  const results = await Promise.all(bundles(true).map((options) => esbuild.build({ ...options, metafile: true })));
  return results.flatMap(({ metafile }) => Object.keys(metafile.inputs)).map((file) => path.join(extension, file));
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  writeGrammars();
  for (const options of bundles(false)) {
    if (process.argv.includes('--watch')) await (await esbuild.context({ ...options, logLevel: 'info' })).watch();
    else await esbuild.build(options);
  }
}
