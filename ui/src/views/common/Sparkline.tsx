/** Bars as a small area. Lines that are given the same `top` can be compared. */
export function Sparkline({ values, top }: { values: readonly number[]; top?: number }) {
  const highest = top ?? Math.max(...values);
  const steps = values.map((value) => `V${(20 - (19 * value) / (highest || 1)).toFixed(1)}h1`);
  return (
    <svg
      class="sparkline"
      viewBox={`0 0 ${values.length} 20`}
      preserveAspectRatio="none"
      aria-hidden="true"
    >
      <path d={`M0 20${steps.join("")}V20z`} />
    </svg>
  );
}
