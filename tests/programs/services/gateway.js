// For each line of its input, works for that many milliseconds, and then answers with a line.
const readline = require("node:readline");

function cpuMilliseconds() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

function encode(id) {
  const items = Array.from({ length: 40 }, (_, i) => ({ name: `item ${i}`, price: i }));
  return JSON.stringify(JSON.parse(JSON.stringify({ id, items }))).replace(/\d+/g, "n");
}

function handle(milliseconds) {
  for (const end = cpuMilliseconds() + milliseconds; cpuMilliseconds() < end;) {
    encode(milliseconds);
  }
}

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  handle(Number(line));
  console.log("done");
});
