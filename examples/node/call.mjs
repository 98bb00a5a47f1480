// Calls a function from Node with plain Redis commands, and prints its result.
//
//   FLOWCALL_REDIS_URL=redis://localhost:6379 node examples/node/call.mjs ['{"function": …}']
import { randomUUID } from "node:crypto";
import { connect } from "./redis.mjs";

const QUEUE = process.env.FLOWCALL_QUEUE || "flowcall";
const MAX_QUEUED = 10_000;
const PATIENCE_MS = 60_000;

const GREETING = {
  function: {
    name: "Greet",
    parameters: { properties: { name: { type: "string" } } },
    source: "return { response: `Hello, ${parameters.name}` };",
  },
  parameters: { name: "Ada" },
};

async function enqueue(redis, call) {
  if ((await redis.send("LLEN", `rq:queue:${QUEUE}`)) >= MAX_QUEUED) {
    throw new Error("The queue is full. Check its workers.");
  }
  // The job's id is always new. The call's id is the one that makes sending it again safe.
  const job = randomUUID();
  const fields = {
    status: "queued",
    origin: QUEUE,
    enqueued_at: new Date().toISOString(),
    data: JSON.stringify(["flowcall.execute", null, [call], {}]),
  };
  await redis.send("MULTI");
  await redis.send("HSET", `rq:job:${job}`, ...Object.entries(fields).flat());
  await redis.send("RPUSH", `rq:queue:${QUEUE}`, job);
  await redis.send("EXEC");
}

/** Results come in no order, so an engine with many calls in flight matches them by id. */
async function* results(redis, stream) {
  const key = `flowcall:results:${stream}`;
  let last = "0"; // "$" would miss a result that arrives before the first read
  while (true) {
    const found = await redis.send("XREAD", "BLOCK", PATIENCE_MS, "STREAMS", key, last);
    if (!found) throw new Error("No result came. Is `flowcall worker` running?");
    for (const [entry, fields] of found[0][1]) {
      last = entry;
      yield JSON.parse(fields[fields.indexOf("result") + 1]);
    }
  }
}

const stream = `node-${randomUUID()}`; // one for each engine process
const given = process.argv[2] ? JSON.parse(process.argv[2]) : GREETING;
const call = { id: randomUUID(), ...given, replyTo: { stream } };

const redis = await connect(process.env.FLOWCALL_REDIS_URL || "redis://localhost:6379");
try {
  await enqueue(redis, call);
  for await (const result of results(redis, stream)) {
    if (result.id !== call.id) continue;
    console.log(JSON.stringify(result, null, 2));
    process.exitCode = result.status === "error" ? 1 : 0;
    break;
  }
} finally {
  redis.close();
}
