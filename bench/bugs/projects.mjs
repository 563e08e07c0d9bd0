// Turns each bug into a project: the broken file, a test beside it and the command that runs the test.

import path from 'node:path';
import { isWindows, root } from '../../scripts/processes.mjs';
import python from './python.mjs';
import rust from './rust.mjs';
import typescript from './typescript.mjs';

const tsc = path.join(root, 'node_modules', 'typescript', 'bin', 'tsc');
const quote = JSON.stringify;

const languages = {
  typescript: {
    bugs: typescript,
    file: 'bug.ts',
    command: `node "${tsc}" --pretty false && node test.mjs`,
    files: (name, cases) => ({
      'package.json': quote({ type: 'module' }),
      'tsconfig.json': quote({
        compilerOptions: { strict: true, target: 'es2022', lib: ['es2023'], skipLibCheck: true, outDir: 'build' },
        files: ['bug.ts'],
      }),
      'test.mjs': `import { inspect, isDeepStrictEqual } from "node:util";
import { ${name} } from "./build/bug.js";

function check(call, actual, expected) {
  if (isDeepStrictEqual(actual, expected)) return;
  console.log(\`FAIL: \${call} returned \${inspect(actual)}, expected \${inspect(expected)}\`);
  process.exitCode = 1;
}

${cases.map(([call, expected]) => `check(${quote(call)}, ${call}, ${expected});`).join('\n')}
`,
    }),
  },
  python: {
    bugs: python,
    file: 'bug.py',
    command: `${isWindows ? 'python' : 'python3'} -B test.py`,
    files: (name, cases) => ({
      'test.py': `from bug import ${name}

def check(call, actual, expected):
    if actual != expected:
        raise SystemExit(f"FAIL: {call} returned {actual!r}, expected {expected!r}")

${cases.map(([call, expected]) => `check(${quote(call)}, ${call}, ${expected})`).join('\n')}
`,
    }),
  },
  rust: {
    bugs: rust,
    file: 'bug.rs',
    command: `rustc --edition 2021 --error-format short --test test.rs --out-dir build && .${path.sep}build${path.sep}test -q`,
    files: (name, cases) => ({
      'test.rs': `mod bug;
use bug::${name};

fn check<T: PartialEq + std::fmt::Debug>(call: &str, actual: T, expected: T) {
    assert!(actual == expected, "FAIL: {call} returned {actual:?}, expected {expected:?}");
}

#[test]
fn cases() {
${cases.map(([call, expected]) => `    check(${quote(call)}, ${call}, ${expected});`).join('\n')}
}
`,
    }),
  },
};

export const projects = Object.entries(languages).flatMap(([language, { bugs, file, command, files }]) =>
  Object.entries(bugs).map(([id, { source, fix, cases }]) => ({
    id: `${language}/${id}`,
    file,
    command,
    files: { [file]: `${source}\n`, '.gitignore': 'build\n', ...files(/(\w+)(<\w+>)?\(/.exec(source)[1], cases) },
    repaired: `${source.replace(...fix)}\n`,
  })),
);

/** The line of a failed run that a user would paste: the compiler's error, the failed check or the crash. */
export function complaint(output) {
  return /(FAIL: |error[ [:]|\w+Error: |attempt to ).*/.exec(output)?.[0];
}
