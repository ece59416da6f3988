import { useCallback, useState } from "preact/hooks";
import type { Finding } from "../../api/changes";
import type { Call } from "../../api/connect";
import type { Source } from "../../api/source";
import type { Pair } from "../../model/comparison";
import { withoutPath } from "../../model/frames";
import { equals, type Matcher } from "../../model/selector";
import { formatChange, formatShare, formatValue } from "../../model/units";
import { useLoad } from "../../state/load";
import { useStable } from "../../state/stable";
import type { ChangeView, View } from "../../state/view";
import { Pending } from "../common/Message";
import { Popover } from "../common/Popover";

interface Props {
  source: Source;
  view: View;
  onChange: ChangeView;
  /** Narrows both sides to a label's value. */
  onFilter?: (matcher: Matcher) => void;
}

const MOST_INSIGNIFICANT = 2;

/** The functions that account for the difference between two sides. */
export function Findings({ source, view, onChange, onFilter }: Props) {
  const requests = useStable(view.requests);
  const [load, busy] = useLoad(
    useCallback(async (call: Call) => source.explain?.(call, requests), [source, requests]),
  );
  const { summary = [], findings = [] } = load.value ?? {};
  const listed = findings.slice(
    0,
    findings.filter((one) => one.significant).length + MOST_INSIGNIFICANT,
  );
  const largest = Math.max(0.05, ...listed.map(({ change }) => Math.abs(change)));
  return (
    <section class="card findings" aria-label="What changed" aria-busy={busy}>
      <div class="card-head">
        <h2>What changed</h2>
        <RequestCounts requests={requests} onChange={(to) => onChange({ requests: to })} />
      </div>
      {load.state !== "ready" ? (
        <Pending load={load} title="Comparing the profiles…" />
      ) : (
        <>
          <p class="summary">
            <b>{summary[0]}</b> {summary.slice(1).join(" ")}
          </p>
          <ol>
            {listed.map((finding, index) => (
              <Row key={index} {...{ finding, largest, source, onChange, onFilter }} />
            ))}
          </ol>
        </>
      )}
    </section>
  );
}

function howOf({ scope, callee, caller }: Finding): string {
  const what =
    scope === "call"
      ? `in calls to ${withoutPath(callee)}`
      : scope === "total"
        ? "with its callees"
        : "in its own code";
  return caller ? `${what}, called from ${withoutPath(caller)}` : what;
}

type RowProps = Omit<Props, "view"> & { finding: Finding; largest: number };

function Row({ finding, largest, source: { unit }, onChange, onFilter }: RowProps) {
  const { change, significant, code, places } = finding;
  return (
    <li class={!significant ? "noise" : change > 0 ? "more" : "less"}>
      <b class="change">{formatChange(change)}</b>
      <span class="bar" style={{ "--share": Math.abs(change) / largest }} />
      <span class="what">
        <button
          type="button"
          class="name"
          title={finding.function}
          onClick={() => onChange({ details: finding.function })}
        >
          {withoutPath(finding.function)}
        </button>
        {code && <span class={`tag ${code}`}>{code}</span>}
        <span class="hint">{howOf(finding)}</span>
        {!significant && <span class="tag">within the noise</span>}
        {places.map(({ label, value, share }) => (
          <button
            key={label}
            type="button"
            class="tag place"
            title="Compare only there"
            onClick={() => onFilter?.(equals(label, value))}
          >
            {formatShare(share, 1).replace(".0", "")} in {label}={value}
          </button>
        ))}
      </span>
      <span class="hint amounts">
        {formatValue(finding.before, unit)} → {formatValue(finding.after, unit)}
      </span>
    </li>
  );
}

function RequestCounts({ requests, onChange }: { requests?: Pair; onChange: (to?: Pair) => void }) {
  const [counts, setCounts] = useState(requests ?? { before: 0, after: 0 });
  const field = (title: string, side: keyof Pair) => (
    <label class="field">
      {title}
      <input
        type="number"
        min={0}
        step="any"
        value={counts[side] || ""}
        onInput={(event) => setCounts({ ...counts, [side]: Number(event.currentTarget.value) })}
      />
    </label>
  );
  const title = requests
    ? `Requests: ${requests.before} → ${requests.after}`
    : "Give request counts";
  return (
    <Popover label="Request counts" button={title}>
      {(close) => (
        <form
          class="menu-form"
          onSubmit={(event) => {
            event.preventDefault();
            close();
            onChange(counts.before > 0 && counts.after > 0 ? counts : undefined);
          }}
        >
          <p class="hint">How many requests each side served tells more load from slower code.</p>
          {field("Requests before", "before")}
          {field("Requests after", "after")}
          <button type="submit" class="button primary">
            Apply
          </button>
        </form>
      )}
    </Popover>
  );
}
