// Light or dark: the system's choice, unless the user made another. It belongs to the reader
// and not to a link, so it is the one setting kept outside the URL.
import { useEffect, useState } from "preact/hooks";

export type Theme = "light" | "dark";

const KEY = "pyrometer-theme";
const CHANGED = "themechange";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

const systemTheme = (): Theme => (systemIsDark.matches ? "dark" : "light");
const shownTheme = (): Theme =>
  document.documentElement.dataset.theme === "dark" ? "dark" : "light";

function show(theme: Theme): void {
  document.documentElement.dataset.theme = theme;
  dispatchEvent(new Event(CHANGED));
}

/** A browser may deny a page its storage, and then a choice lasts until the page closes. */
function storage(): Storage | undefined {
  try {
    return localStorage;
  } catch {
    return undefined;
  }
}

export function startTheme(): void {
  const apply = () => {
    const chosen = storage()?.getItem(KEY);
    show(chosen === "light" || chosen === "dark" ? chosen : systemTheme());
  };
  systemIsDark.addEventListener("change", apply);
  apply();
}

/** Choosing the system's theme goes back to following the system. */
export function chooseTheme(theme: Theme): void {
  if (theme === systemTheme()) storage()?.removeItem(KEY);
  else storage()?.setItem(KEY, theme);
  show(theme);
}

export function useTheme(): Theme {
  const [theme, setTheme] = useState(shownTheme);
  useEffect(() => {
    const update = () => setTheme(shownTheme());
    addEventListener(CHANGED, update);
    update();
    return () => removeEventListener(CHANGED, update);
  }, []);
  return theme;
}
