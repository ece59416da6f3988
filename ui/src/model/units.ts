type Scale = readonly (readonly [size: number, suffix: string])[];

const TIME: Scale = [
  [1, " ns"],
  [1e3, " µs"],
  [1e6, " ms"],
  [1e9, " s"],
  [60e9, " min"],
  [3600e9, " h"],
  [86400e9, " d"],
];
const BYTES: Scale = [" B", " KiB", " MiB", " GiB", " TiB", " PiB"].map((s, i) => [1024 ** i, s]);
const COUNT: Scale = ["", "k", "M", "G", "T", "P"].map((s, i) => [1000 ** i, s]);

const NANOS_IN = new Map([
  ["nanoseconds", 1],
  ["ns", 1], // as async-profiler spells it in OTLP
  ["microseconds", 1e3],
  ["milliseconds", 1e6],
  ["seconds", 1e9],
]);

/** How many nanoseconds a unit holds, if it is one of time. */
export function nanosIn(unit: string): number | undefined {
  return NANOS_IN.get(unit);
}

/** Three significant digits, without trailing zeros. */
export function formatNumber(value: number): string {
  return String(value >= 100 ? Math.round(value) : Number(value.toPrecision(3)));
}

function scaled(value: number, scale: Scale): string {
  // A value that rounds up to the next unit is shown in it: 1 s, not 1000 ms.
  const [size, suffix] = scale.filter(([from]) => value >= from * 0.9995).pop() ?? scale[0]!;
  return formatNumber(value / size) + suffix;
}

export function formatValue(value: number, unit: string): string {
  if (value === 0) return "0";
  if (unit === "millionths") return scaled(value / 1e6, COUNT);
  const nanos = nanosIn(unit);
  if (nanos) return scaled(value * nanos, TIME);
  return scaled(value, unit === "bytes" ? BYTES : COUNT);
}

export function formatShare(part: number, whole: number): string {
  if (part <= 0 || whole <= 0) return "0%";
  if (part >= whole) return "100%";
  const percent = (100 * part) / whole;
  if (percent < 0.1) return "<0.1%";
  return percent > 99.9 ? ">99.9%" : `${percent.toFixed(1)}%`;
}

/** Such as "1 function" and "1,200 functions". */
export function countOf(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** `perSecond` is in `unit`. */
export function formatRate(perSecond: number, unit: string, cpu: boolean): string {
  const nanos = nanosIn(unit);
  if (!nanos) return `${formatValue(perSecond, unit)}/s`;
  const rate = (perSecond * nanos) / 1e9;
  const number = rate > 0 && rate < 5e-4 ? "<0.001" : formatNumber(Number(rate.toFixed(3)));
  return cpu ? `${number} ${number === "1" ? "core" : "cores"}` : `${number} s/s`;
}

/** Such as "+4.2%", for 0.042. */
export function formatChange(part: number): string {
  const percent = Math.abs(100 * part);
  if (percent < 0.05) return "0%";
  return `${part > 0 ? "+" : "−"}${percent.toFixed(percent < 100 ? 1 : 0)}%`;
}
