import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Span, spanOf } from "../../model/layout";
import type { Tree } from "../../model/tree";

const GLIDE_MS = 200;

/** For a moment after the zoom changes, a span on the way from the old frame to the new. */
export function useGlide(tree: Tree, zoom: number): Span | undefined {
  const [passing, setPassing] = useState<Span>();
  const previous = useRef({ tree, zoom });
  useLayoutEffect(() => {
    const before = previous.current;
    previous.current = { tree, zoom };
    const still = matchMedia("(prefers-reduced-motion: reduce)").matches;
    if (still || before.tree !== tree || before.zoom === zoom) return undefined;

    const [from, to] = [spanOf(tree, before.zoom), spanOf(tree, zoom)];
    const start = performance.now();
    let request = 0;
    const advance = () => {
      const progress = (performance.now() - start) / GLIDE_MS;
      setPassing(progress < 1 ? between(from, to, 1 - (1 - progress) ** 3) : undefined);
      if (progress < 1) request = requestAnimationFrame(advance);
    };
    advance();
    return () => {
      cancelAnimationFrame(request);
      setPassing(undefined);
    };
  }, [tree, zoom]);
  return passing;
}

/** Moves every edge on the screen at an even pace, which blending the spans themselves would not. */
function between(from: Span, to: Span, share: number): Span {
  const blend = (a: number, b: number) => ((1 - share) * a) / from.total + (share * b) / to.total;
  const total = 1 / blend(1, 1);
  return { left: blend(from.left, to.left) * total, total };
}
