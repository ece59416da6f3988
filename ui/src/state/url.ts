import { useEffect, useMemo, useState } from "preact/hooks";

export type Navigate = (params: URLSearchParams, options?: { replace: boolean }) => void;

/** The parameters in one part of the URL, and a way to change them that Back undoes. */
export function useUrlParams(part: "search" | "hash"): [URLSearchParams, Navigate] {
  const [text, setText] = useState(location[part]);
  useEffect(() => {
    const onPop = () => setText(location[part]);
    addEventListener("popstate", onPop);
    return () => removeEventListener("popstate", onPop);
  }, [part]);

  const navigate: Navigate = (params, options) => {
    const url = new URL(location.href);
    url[part] = params.toString().replaceAll("%3A", ":"); // keeps type ids readable
    if (url.href === location.href) return;
    setText(url[part]);
    history[options?.replace ? "replaceState" : "pushState"](null, "", url);
  };
  return [useMemo(() => new URLSearchParams(text.slice(1)), [text]), navigate];
}
