// The shop under the SDK from 0.4 on.

const Pyroscope = require("@pyroscope/nodejs");
const { serve } = require("./work.js");

async function main() {
  Pyroscope.init({
    serverAddress: process.argv[2],
    appName: "shop",
    tags: { region: "eu-west" },
    wall: { collectCpuTime: true },
    flushIntervalMs: 1000,
  });
  Pyroscope.start();
  serve(Pyroscope.wrapWithLabels);
  // stop() does not upload the heap. The SDK's timer, which is due before this one, does.
  await new Promise((resolve) => setTimeout(resolve, 1200));
  await Pyroscope.stop();
}

main();
