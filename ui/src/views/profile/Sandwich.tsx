import { useCallback } from "preact/hooks";
import type { Call } from "../../api/connect";
import { WHOLE } from "../../model/lens";
import { kindOf, withoutPath } from "../../model/frames";
import { nameOf, ROOT } from "../../model/tree";
import { useLoad } from "../../state/load";
import { Pending } from "../common/Message";
import { Graphs } from "./Graphs";
import type { Shown } from "./shown";

interface Props {
  shown: Shown;
  name: string;
  /** Told of a click on another function. */
  onPick: (name: string) => void;
}

/** Who calls a function, and what it calls, wherever it is called. */
export function Sandwich({ shown: { source, lens, profile, comparison }, name, onPick }: Props) {
  const [load] = useLoad(
    useCallback(
      (call: Call) => {
        const towards = (callers: boolean) =>
          source.graph(call, { ...lens, focus: name, callers, inverted: callers }, WHOLE);
        return Promise.all([towards(true), towards(false)]);
      },
      [source, lens, name],
    ),
  );
  if (load.state !== "ready") return <Pending load={load} title="Finding the callers…" />;
  return (
    <div class="graph-pair sandwich">
      {load.value.map((graph, index) => {
        const title = index ? "Callees" : "Callers";
        const pick = (node: number) => {
          const picked = nameOf(graph.tree, node);
          if (node !== ROOT && kindOf(picked) !== "standIn") onPick(picked);
        };
        return (
          <div key={title} class="titled-graph">
            <h3>
              {title} of {withoutPath(name)}
            </h3>
            <Graphs {...{ profile, graph, comparison }} label={title} onZoom={pick} />
          </div>
        );
      })}
    </div>
  );
}
