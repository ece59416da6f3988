import { useMemo } from "preact/hooks";
import type { Call } from "../api/connect";
import type { Source } from "../api/source";
import { findFrame, findZoom } from "../model/frameId";
import { graft, type Graph, lacksDetail, partAt } from "../model/graph";
import type { Lens } from "../model/lens";
import { useLoad } from "./load";

/** A graph with what it lacks under a zoom, as soon as that has come. */
export function useDetail(source: Source, lens: Lens, first: Graph, zoom: string) {
  const key = JSON.stringify([source.key, lens]);
  const loader = useMemo(() => {
    if (!lacksDetail(first, findZoom(first.tree, zoom))) return undefined;
    return async (call: Call) => {
      let graph = first;
      for (const id of zoom.split(".")) {
        const node = findFrame(graph.tree, id);
        if (node === undefined || !lacksDetail(graph, node)) continue;
        graph = graft(graph, node, await source.graph(call, lens, partAt(graph, node)));
      }
      return { key, graph };
    };
  }, [source, lens, key, first, zoom]);
  const [load, busy] = useLoad(loader);
  return {
    graph: loader && load.value?.key === key ? load.value.graph : first,
    failure: loader && !busy && load.state === "failed" ? load.message : undefined,
  };
}
