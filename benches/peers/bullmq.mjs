// Each job adds another, reports progress and completes, which also fetches the next job.
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Queue, Worker } from "bullmq";
import { Redis } from "ioredis";
import { load, measureRate, report, task } from "./load.mjs";

// One connection for the queue and the worker lets Redis flush both kinds of command together.
// Automatic pipelining stays off, since BullMQ is slower with it.
const connection = new Redis(load.url, { maxRetriesPerRequest: null });
const queue = new Queue("bench", { connection });

async function lifecycleRate() {
  let finished = 0;
  await queue.addBulk(Array.from({ length: load.clients }, () => ({ name: "task", data: task })));
  /** @param {import("bullmq").Job} job */
  const work = async (job) => {
    await queue.add("task", task);
    await job.updateProgress(50);
    return "Done.";
  };
  const worker = new Worker("bench", work, { connection, concurrency: load.clients });
  worker.on("completed", () => finished++);
  return measureRate(() => finished);
}

async function wakeTimes() {
  /** @type {number[]} */
  const times = [];
  let sent = 0;
  const worker = new Worker("bench", async () => times.push(performance.now() - sent), { connection });
  await worker.waitUntilReady();
  while (times.length < load.wakes) {
    await sleep(5);
    sent = performance.now();
    await Promise.all([once(worker, "completed"), queue.add("task", task)]);
  }
  return times;
}

report(await (load.clients > 0 ? lifecycleRate() : wakeTimes()));
