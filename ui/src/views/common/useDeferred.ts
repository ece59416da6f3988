import { useEffect, useState } from "preact/hooks";

/** Follows a value once the page has been painted, so that what is slow to show holds up nothing. */
export function useDeferred<T>(value: T): T {
  const [shown, setShown] = useState(value);
  useEffect(() => setShown(value), [value]);
  return shown;
}
