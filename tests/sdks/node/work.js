// The shop's work, which is the same under every version of the SDK.

const shelves = [];

function cpuTime() {
  const { user, system } = process.cpuUsage();
  return (user + system) * 1000;
}

function spin(budget) {
  let sum = 0;
  for (const start = cpuTime(); cpuTime() - start < budget;) {
    for (let i = 0; i < 1_000_000; i++) sum = (sum * 31 + i) | 0;
  }
  return sum;
}

function checkout(budget) {
  return spin(budget);
}

function browse(budget) {
  return spin(budget / 3);
}

/** Allocates 32 MiB and keeps it. */
function restock() {
  for (let i = 0; i < 512; i++) shelves.push(new Array(8 << 10).fill(i));
}

/** Serves each route under its tag, and prints the time that it took. */
exports.serve = (tag) => {
  restock();
  for (const handler of [checkout, browse]) {
    tag({ route: handler.name }, () => {
      const [cpu, wall] = [cpuTime(), process.hrtime.bigint()];
      handler(Number(process.argv[3]) * 1e6);
      console.log(`spent ${handler.name} ${cpuTime() - cpu} ${process.hrtime.bigint() - wall}`);
    });
  }
};
