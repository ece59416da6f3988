import { useRef } from "preact/hooks";

/** The same object for as long as its JSON is the same, so that hooks can depend on it. */
export function useStable<T>(value: T): T {
  const kept = useRef(value);
  if (JSON.stringify(kept.current) !== JSON.stringify(value)) kept.current = value;
  return kept.current;
}
