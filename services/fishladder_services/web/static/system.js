import { call, follow, on } from "./api.js";
import { byId, element, showFacts, showTable } from "./dom.js";
import { bytes, count, duration, moment, percent } from "./format.js";

const PAGE = 100;
const WORKERS_EVERY_MS = 5000;
let events = [];
let workersReadAt = -Infinity;

function showLog() {
  byId("more").hidden = !events.length || events.at(-1).id === 1;
  showTable("log", events, {
    Time: (event) => moment(event.time),
    Event: (event) => element("span", { className: event.level }, event.message),
  }, "Nothing has happened yet.");
}

async function showWorkers() {
  workersReadAt = performance.now();
  showTable("workers", await call("api/workers"), {
    Process: (worker) => worker.name,
    Busy: (worker) => percent(worker.busy_share),
    "Positions/s": (worker) => count(worker.positions_per_second),
    "Nodes/s": (worker) => count(worker.nodes_per_second),
    Tasks: (worker) => worker.tasks,
    Failures: (worker) => worker.failures,
    "CPU time": (worker) => duration(worker.cpu_seconds),
  }, "No worker has finished a task yet.");
}

on("more", "click", async () => {
  events.push(...(await call(`api/log?limit=${PAGE}&before=${events.at(-1).id}`)));
  showLog();
});
follow(async (summary, isNewRevision) => {
  const { hours_until_disk_full: hours, cpu_seconds_by_work: work } = summary;
  showFacts("disk", {
    Shards: bytes(summary.shard_bytes),
    Free: bytes(summary.free_bytes),
    "An hour": hours && bytes(summary.bytes_per_hour),
    "Full in": hours && duration(3600 * hours),
  });
  showFacts("cpu", {
    "Self-play": duration(work.selfplay),
    Training: duration(work.training),
    Gates: duration(work.gating),
    Ratings: duration(work.rating),
    "In all": duration(summary.cpu_seconds),
  });
  if (isNewRevision) {
    const newest = await call(`api/log?limit=${PAGE}`);
    events = [...newest, ...events.filter((event) => event.id < newest.at(-1).id)];
    showLog();
  }
  if (isNewRevision || performance.now() - workersReadAt > WORKERS_EVERY_MS) await showWorkers();
});
