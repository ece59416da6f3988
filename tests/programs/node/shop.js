// Usage: shop.js SCENARIO SECONDS. Each scenario spends that much CPU time, and prints as JSON the
// seconds that each of its parts took. With 0 seconds it prints "ready" and runs until stdin ends.
const fs = require("node:fs");
const v8 = require("node:v8");
const vm = require("node:vm");
const zlib = require("node:zlib");

v8.setFlagsFromString("--no-turbo-inlining"); // an inlined function counts as its caller

const spent = {};
const text = Buffer.from(Array.from({ length: 20_000 }, (_, i) => i * i).join());
const schedule = fs.openSync("/proc/thread-self/schedstat");
const results = [];

function threadSeconds() {
  process.cpuUsage(); // makes the kernel bring its count up to date
  const line = Buffer.alloc(64);
  fs.readSync(schedule, line, 0, line.length, 0);
  return parseInt(line.toString()) / 1e9;
}

function run(name, part) {
  const start = threadSeconds();
  part();
  spent[name] = (spent[name] ?? 0) + threadSeconds() - start;
}

function browse() {
  let x = 1;
  for (let i = 0; i < 6_000_000; i++) x = (Math.imul(x, 1103515245) + i) | 0;
  results[0] = x;
}

class Basket {
  pay() {
    let x = 1;
    for (let i = 0; i < 2_000_000; i++) x = (Math.imul(x, 22695477) + i) | 0;
    results[0] = x;
  }
}

function compress() {
  results[0] = zlib.deflateSync(text).length;
}

function shares(seconds) {
  const basket = new Basket();
  const total = () => Object.values(spent).reduce((a, b) => a + b, 0);
  for (const end = total() + seconds; total() < end;) {
    run("browse", browse);
    run("pay", () => basket.pay());
    run("compress", compress);
  }
}

// Each function is collected before the next is made, which then gets its address.
function runGenerated(name, seconds) {
  const body = "let x = 1; for (let i = 0; i < 1e6; i++) x = (x * 3 + i) | 0; return x";
  const call = vm.runInThisContext(`(function ${name}() { ${body} })`, { filename: name });
  while ((spent[name] ?? 0) < seconds) run(name, call);
}

function reuse(seconds) {
  v8.setFlagsFromString("--expose-gc");
  v8.setFlagsFromString("--no-compilation-cache");
  const collect = vm.runInNewContext("gc");
  for (let i = 0; i < 5; i++) {
    runGenerated(`offer${i}`, seconds / 5);
    for (let round = 0; round < 3; round++) collect();
  }
}

function serve() {
  shares(0.05);
  if (!process.stdin.readableEnded) setImmediate(serve);
}

const seconds = Number(process.argv[3]);
if (seconds) {
  ({ shares, reuse })[process.argv[2]](seconds);
} else {
  process.stdin.resume();
  serve();
  console.log("ready");
}
process.on("exit", () => console.log(JSON.stringify(spent)));
