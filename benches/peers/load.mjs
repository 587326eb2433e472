// What the peers' drivers share: the load that they are asked for, and how it is counted.
import { setTimeout as sleep } from "node:timers/promises";

/**
 * @typedef {object} Load
 * @property {string} url
 * @property {number} clients How many lifecycles run at a time. With 0, wake-ups are timed.
 * @property {string} payload
 * @property {number} wakes
 * @property {number} warmUpMs
 * @property {number} measuredMs
 */

/** @type {Load} */
export const load = JSON.parse(process.argv[2]);
export const task = { title: "Fix the expiry bug", prompt: load.payload };

/**
 * Lifecycles a second, after the warm-up.
 * @param {() => number} finished How many have finished so far.
 */
export async function measureRate(finished) {
  await sleep(load.warmUpMs);
  const [before, start] = [finished(), performance.now()];
  await sleep(load.measuredMs);
  return ((finished() - before) * 1000) / (performance.now() - start);
}

/** @param {number | number[]} result */
export function report(result) {
  process.stdout.write(JSON.stringify(result), () => process.exit(0));
}
