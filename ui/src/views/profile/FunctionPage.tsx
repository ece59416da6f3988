import type { ComponentChildren } from "preact";
import { changeOf, noveltyOf, scaled } from "../../model/comparison";
import type { Cost } from "../../model/functions";
import { ROOT } from "../../model/tree";
import { formatChange, formatShare, formatValue } from "../../model/units";
import type { ChangeView } from "../../state/view";
import { Icon } from "../common/Icon";
import { Sandwich } from "./Sandwich";
import type { Shown } from "./shown";
import { SourceLines } from "./SourceLines";

interface Props {
  shown: Shown;
  name: string;
  onChange: ChangeView;
  /** Its cost over time and by label, where profiles have those. */
  children?: ComponentChildren;
}

/** All about one function. */
export function FunctionPage({ shown, name, onChange, children }: Props) {
  const { source, profile, comparison } = shown;
  const cost = profile.functions.find((row) => row.name === name);
  const origin = profile.origins.get(name);
  const figure = (title: string, column: keyof Cost) => {
    const values = { before: cost?.before?.[column] ?? 0, after: cost?.[column] ?? 0 };
    const pair = comparison && scaled(comparison, values);
    return (
      <div>
        <dt>{title}</dt>
        <dd>
          {pair
            ? `${comparison.format(pair.before)} → ${comparison.format(pair.after)}`
            : formatValue(values.after, profile.unit)}
        </dd>
        <dd class="hint">
          {comparison
            ? formatChange(changeOf(comparison, values))
            : formatShare(values.after, profile.graph.tree.total[ROOT]!)}
        </dd>
      </div>
    );
  };
  const novelty = cost?.before && noveltyOf({ before: cost.before.total, after: cost.total });
  const side = novelty === "removed" ? "before" : "after";
  return (
    <>
      <section class="card function-head" aria-label="Function">
        <button type="button" class="button" onClick={() => onChange({ details: "" })}>
          <Icon name="back" />
          All functions
        </button>
        <div class="function-name">
          <h2>
            {name} {novelty && <span class={`tag ${novelty}`}>{novelty}</span>}
          </h2>
          <p class="hint">
            {cost
              ? [origin?.file, origin?.module].filter(Boolean).join(" · ")
              : "It has no samples here."}
          </p>
        </div>
        <dl class="figures">
          {figure("Total", "total")}
          {figure("Self", "self")}
        </dl>
      </section>
      {children}
      {cost && (
        <div class="function-body">
          <SourceLines
            {...{ source, name, side }}
            total={(side === "before" ? cost.before : cost)?.total ?? 0}
          />
          <section class="card" aria-label="Callers and callees">
            <Sandwich shown={shown} name={name} onPick={(to) => onChange({ details: to })} />
          </section>
        </div>
      )}
    </>
  );
}
