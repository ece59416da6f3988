import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

/** In the window's coordinates. */
export interface Point {
  x: number;
  y: number;
}

const DISTANCE = 16;

/** Floats below and to the right of a point, as far as the window has room. */
export function Tooltip({ at, children }: { at: Point; children: ComponentChildren }) {
  const element = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (!element.current) return;
    const { offsetWidth: width, offsetHeight: height, style } = element.current;
    const x = Math.min(at.x + DISTANCE, innerWidth - width - DISTANCE);
    const fitsBelow = at.y + DISTANCE + height < innerHeight;
    const y = fitsBelow ? at.y + DISTANCE : at.y - DISTANCE - height;
    style.translate = `${Math.round(Math.max(x, 0))}px ${Math.round(Math.max(y, 0))}px`;
  });
  return (
    <div class="tooltip" role="tooltip" ref={element}>
      {children}
    </div>
  );
}
