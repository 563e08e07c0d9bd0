import assert from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';

/** Long enough for an overloaded machine. Only a failing test waits for all of it. */
export const PATIENCE_MS = Number(process.env.PINION_TEST_PATIENCE_MS ?? 90_000);

/** Tries `check` until it no longer throws. */
export async function eventually(check) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await delay(100);
    }
  }
}

/** Waits for `look` to give something truthy. */
export function until(look, what = String(look)) {
  return eventually(async () => (await look()) || assert.fail(`Gave up waiting for ${what}`));
}

export function becomes(look, expected) {
  return eventually(async () => (expected instanceof RegExp ? assert.match : assert.deepEqual)(await look(), expected));
}
