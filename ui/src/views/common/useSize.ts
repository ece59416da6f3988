import type { RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

export interface Size {
  width: number;
  height: number;
  pixelRatio: number;
}

/** The room inside an element, without its scroll bars. It is zero until the first layout. */
export function useSize(element: RefObject<HTMLElement>): Size {
  const [size, setSize] = useState({ width: 0, height: 0, pixelRatio: devicePixelRatio });
  useLayoutEffect(() => {
    const target = element.current;
    if (!target) return undefined;
    const measure = () => {
      const { clientWidth: width, clientHeight: height } = target;
      setSize({ width, height, pixelRatio: devicePixelRatio });
    };
    const observer = new ResizeObserver(measure);
    observer.observe(target);
    // A window that moves to another screen changes its ratio and keeps its size.
    const density = matchMedia(`(resolution: ${size.pixelRatio}dppx)`);
    density.addEventListener("change", measure);
    return () => {
      observer.disconnect();
      density.removeEventListener("change", measure);
    };
  }, [element, size.pixelRatio]);
  return size;
}
