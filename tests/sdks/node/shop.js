// The shop under the SDK from 0.4 on.

const Pyroscope = require("@pyroscope/nodejs");
const timers = require("node:timers/promises");
const { serve } = require("./work.js");

async function main() {
  Pyroscope.init({
    serverAddress: process.argv[2],
    appName: "shop",
    tags: { region: "eu-west" },
    wall: { collectCpuTime: true },
    flushIntervalMs: Number(process.argv[3]),
  });
  Pyroscope.start();
  serve(Pyroscope.wrapWithLabels);
  // stop() does not upload the heap. The SDK's timer, which is now overdue, does.
  await timers.setTimeout(1);
  await timers.setImmediate();
  await Pyroscope.stop();
}

main();
