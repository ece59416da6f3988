import { useMemo } from "preact/hooks";
import type { Source } from "../../api/source";
import { type Comparison, comparisonOf, type Measure, totalsAt } from "../../model/comparison";
import type { Lens } from "../../model/lens";
import type { Profile } from "../../model/profile";
import { ROOT } from "../../model/tree";

/** A profile, and what it was made from. */
export interface Loaded {
  source: Source;
  lens: Lens;
  profile: Profile;
}

export interface Shown extends Loaded {
  comparison: Comparison | undefined;
  /** Those that make sense, and the one in use. */
  measures: Measure[];
  measure: Measure;
}

export function isEmpty({ graph: { tree, baseline } }: Profile): boolean {
  return tree.total[ROOT] === 0 && !baseline?.total[ROOT];
}

export function useShown({ source, lens, profile }: Loaded, wanted: Measure | undefined): Shown {
  return useMemo(() => {
    const { tree, baseline } = profile.graph;
    const hasRates = !profile.averaged && source.seconds.before > 0 && source.seconds.after > 0;
    const measures: Measure[] = hasRates ? ["total", "rate", "share"] : ["total", "share"];
    const usual = hasRates ? "rate" : profile.averaged ? "total" : "share";
    const measure = measures.find((known) => known === wanted) ?? usual;
    const comparison = baseline && comparisonOf(measure, totalsAt(tree, baseline), source);
    return { source, lens, profile, comparison, measures, measure };
  }, [source, lens, profile, wanted]);
}
