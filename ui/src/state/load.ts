import { useLayoutEffect, useState } from "preact/hooks";
import { type Call, connect, Refusal } from "../api/connect";

/** The outcome of the last request that finished. A failure keeps the value from before it. */
export type Load<T> =
  | { state: "loading"; value?: undefined }
  | { state: "ready"; value: T; warning?: string }
  | { state: "failed"; message: string; refused?: Refusal["status"]; value?: T };

export type Loader<T> = (call: Call) => Promise<T>;

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/**
 * Runs `loader` whenever it is another function, and abandons the one before. Also tells whether
 * a request is under way, during which the earlier outcome stays so that the page does not blink.
 */
export function useLoad<T>(loader: Loader<T> | undefined): [load: Load<T>, busy: boolean] {
  const [last, setLast] = useState<{ load: Load<T>; loader?: Loader<T> }>({
    load: { state: "loading" },
  });
  // Not useEffect(), which would hold the request back until after the next paint.
  useLayoutEffect(() => {
    const abort = new AbortController();
    let warning: string | undefined;
    loader?.(connect(abort.signal, (text) => (warning = text))).then(
      (value) => {
        if (!abort.signal.aborted) setLast({ loader, load: { state: "ready", value, warning } });
      },
      (error: unknown) => {
        if (abort.signal.aborted) return;
        const message = messageOf(error);
        const refused = error instanceof Refusal ? error.status : undefined;
        setLast(({ load }) => ({
          loader,
          load: { state: "failed", message, refused, value: load.value },
        }));
      },
    );
    return () => abort.abort();
  }, [loader]);
  return [last.load, loader !== undefined && last.loader !== loader];
}

/** For what the user sets off: runs a loader, and tells whether it is under way or why it failed. */
export function useAction() {
  const [status, setStatus] = useState<{ busy: boolean; failure?: string }>({ busy: false });
  const run = (action: Loader<unknown>) => {
    setStatus({ busy: true });
    action(connect(new AbortController().signal, () => undefined)).then(
      () => setStatus({ busy: false }),
      (error: unknown) => setStatus({ busy: false, failure: messageOf(error) }),
    );
  };
  return { ...status, run };
}
