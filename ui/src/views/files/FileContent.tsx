import { useCallback, useMemo } from "preact/hooks";
import type { Call } from "../../api/connect";
import type { ProfileFile } from "../../api/document";
import { fileSource } from "../../api/fileSource";
import { loadProfile } from "../../api/source";
import { ROOT } from "../../model/tree";
import { formatValue } from "../../model/units";
import { useLoad } from "../../state/load";
import { useStable } from "../../state/stable";
import { type ChangeView, lensOf, type View } from "../../state/view";
import { Failure, Loading, Message } from "../common/Message";
import { Analysis } from "../profile/Analysis";
import { LensChips } from "../profile/LensMenu";
import { isEmpty } from "../profile/shown";

export interface Files {
  after: ProfileFile;
  before?: ProfileFile;
}

export function FileSummary({ after, before }: Files) {
  const title = before ? `${before.title} → ${after.title}` : after.title;
  const each = (describe: (file: ProfileFile) => string) =>
    (before ? [before, after] : [after]).map(describe).join(" → ");
  return (
    <div class="file-summary">
      <h1 title={title}>{title}</h1>
      <dl class="figures">
        <div>
          <dt>{after.sampleType || "Total"}</dt>
          <dd>{each(({ tree, unit }) => formatValue(tree.total[ROOT]!, unit))}</dd>
        </div>
        {after.durationNanos > 0 && (
          <div>
            <dt>over</dt>
            <dd>{each(({ durationNanos }) => formatValue(durationNanos, "nanoseconds"))}</dd>
          </div>
        )}
      </dl>
    </div>
  );
}

export function FileContent({
  after,
  before,
  view,
  onChange,
}: Files & { view: View; onChange: ChangeView }) {
  const source = useMemo(() => fileSource(after, before), [after, before]);
  const lens = useStable(lensOf(view));
  const [load] = useLoad(
    useCallback(
      async (call: Call) => ({ source, lens, profile: await loadProfile(call, source, lens) }),
      [source, lens],
    ),
  );
  if (load.state === "loading") return <Loading title="Adding up the stacks…" />;
  if (load.state === "failed")
    return <Failure title="This cannot be shown" reason={load.message} />;
  if (!isEmpty(load.value.profile))
    return <Analysis loaded={load.value} view={view} onChange={onChange} />;
  return (
    <Message icon="info" title="This profile has no samples">
      <p>
        {lens.focus
          ? "No stack has the frame that is in focus."
          : "The program may have ended before the first sample, or only waited."}
      </p>
      <LensChips view={view} onChange={onChange} />
    </Message>
  );
}
