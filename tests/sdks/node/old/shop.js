// The shop under SDK 0.2, which has no tags but those of the whole process.

const Pyroscope = require("@pyroscope/nodejs");
const { serve } = require("../work.js");

Pyroscope.init({ serverAddress: process.argv[2], appName: "shop", tags: { region: "eu-west" } });
Pyroscope.start();
serve((_, work) => work());
// It uploads every ten seconds, and at no other time.
setTimeout(Pyroscope.stop, 10_000);
