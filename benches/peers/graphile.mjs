// Each job adds another, records progress and completes. graphile-worker has no progress report,
// so that step updates one row of a small table.
import { Logger, run } from "graphile-worker";
import { load, measureRate, report, task } from "./load.mjs";

let finished = 0;

/** @type {import("graphile-worker").Task} */
async function work(_payload, helpers) {
  await helpers.addJob("work", task);
  const slot = Number(helpers.job.id) % 1024;
  await helpers.query("UPDATE progress SET percent = $2 WHERE slot = $1", [slot, 50]);
}

const runner = await run({
  connectionString: load.url,
  concurrency: load.clients,
  // No larger pool was faster on two cores.
  maxPoolSize: 4,
  logger: new Logger(() => () => {}),
  taskList: {
    work,
    async begin(_payload, helpers) {
      await helpers.query(
        "CREATE TABLE progress AS SELECT generate_series(0, 1023) AS slot, 0 AS percent",
      );
      await helpers.query("ALTER TABLE progress ADD PRIMARY KEY (slot)");
      // A backlog keeps the local queue full.
      const jobs = Array.from({ length: 1000 }, () => ({ identifier: "work", payload: task }));
      await helpers.addJobs(jobs);
    },
  },
  // The batching that its guide to performance recommends.
  preset: { worker: { localQueue: { size: 500 }, completeJobBatchDelay: 50 } },
});
runner.events.on("job:success", () => finished++);
await runner.addJob("begin");
report(await measureRate(() => finished));
