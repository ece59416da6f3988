import { useMemo } from "preact/hooks";
import type { Call } from "../../api/connect";
import type { Matches } from "../../model/search";
import { ROOT } from "../../model/tree";
import { formatShare, formatValue } from "../../model/units";
import { useLoad } from "../../state/load";
import type { ChangeView, View } from "../../state/view";
import type { Shown } from "./shown";

interface Props {
  shown: Shown;
  view: View;
  matches: Matches;
  onChange: ChangeView;
}

/** What the search or the picked function comes to. A trimmed graph knows only the least of that. */
export function Highlighted({ shown: { source, lens, profile }, view, matches, onChange }: Props) {
  const { search, picked } = view;
  const { tree, trimmed } = profile.graph;
  const loader = useMemo(() => {
    const ask = trimmed && !picked ? source.search : undefined;
    return ask && (async (call: Call) => ({ search, ...(await ask(call, lens, search)) }));
  }, [source, lens, search, picked, trimmed]);
  const [{ value }] = useLoad(loader);
  const asked = loader && value?.search === search ? value : undefined;
  const known = picked
    ? (profile.functions.find(({ name }) => name === picked)?.total ?? 0)
    : asked?.found;
  const found = known ?? matches.total;
  const share = formatShare(found, asked?.whole ?? tree.total[ROOT]!);
  const isFloor = trimmed && known === undefined;
  return (
    <p class="highlighted">
      <output aria-label="Highlighted">
        {found === 0 && !isFloor
          ? "No frame matches"
          : `${isFloor ? "At least " : ""}${formatValue(found, profile.unit)} · ${share}`}
      </output>
      <button type="button" class="link" onClick={() => onChange({ search: "", picked: "" })}>
        Clear
      </button>
    </p>
  );
}
