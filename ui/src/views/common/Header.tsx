import type { ComponentChildren } from "preact";
import { chooseTheme, useTheme } from "../../state/theme";
import { IconButton } from "./Icon";

/** The bar at the top of a page. With `home`, the name links there. */
export function Header({ home, children }: { home?: string; children?: ComponentChildren }) {
  const other = useTheme() === "dark" ? "light" : "dark";
  return (
    <header class="header">
      <a class="brand" href={home}>
        <svg viewBox="0 0 16 16" aria-hidden="true">
          <rect x="1" y="1" width="14" height="4" rx="1.2" fill="#e5484d" />
          <rect x="1" y="6" width="9" height="4" rx="1.2" fill="#f47b35" />
          <rect x="11" y="6" width="4" height="4" rx="1.2" fill="#fbbd3c" />
          <rect x="1" y="11" width="5" height="4" rx="1.2" fill="#fbbd3c" />
        </svg>
        Pyrometer
      </a>
      {children}
      <span class="theme-switch">
        <IconButton
          icon={other === "dark" ? "moon" : "sun"}
          label={`Switch to the ${other} theme`}
          onClick={() => chooseTheme(other)}
        />
      </span>
    </header>
  );
}
