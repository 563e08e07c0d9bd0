// A custom tool that works out a package's next version. In the config:
//   "customTools": ["tools/next-version.mjs"]
import { readFile } from 'node:fs/promises';

const PARTS = ['major', 'minor', 'patch'];

export const name = 'next_version';
export const description = 'Give the version in package.json, and the one that follows it.';
export const permission = 'read';
export const input = {
  type: 'object',
  properties: { part: { enum: PARTS, description: 'The number to raise.' } },
  required: ['part'],
};

export async function execute({ part }) {
  const { version } = JSON.parse(await readFile('package.json', 'utf8'));
  if (!/^\d+\.\d+\.\d+$/.test(version)) throw new Error(`package.json has no plain version: ${version}`);
  const raised = PARTS.indexOf(part);
  const numbers = version.split('.').map(Number);
  const next = [...numbers.slice(0, raised), numbers[raised] + 1, 0, 0].slice(0, 3);
  return { current: version, next: next.join('.') };
}
