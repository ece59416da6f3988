// The colours of what is drawn on canvases. Those of the page around them are in styles/base.css.
import { familyOf, kindOf } from "../model/frames";
import { hashText } from "../model/hash";
import type { Theme } from "../state/theme";

export interface Paint {
  fill: string;
  text: string;
}

export interface Palette {
  /** The lightness and chroma, in OKLCH, of a named function. */
  lightness: number;
  chroma: number;
  ink: string;
  /** The root, and frames that stand in for others. */
  neutral: Paint;
  /** Frames that a search does not match. */
  faded: Paint;
  bar: string;
  grid: string;
  axis: string;
}

export const PALETTES: Record<Theme, Palette> = {
  light: {
    lightness: 0.83,
    chroma: 0.115,
    ink: "#2b1608",
    neutral: { fill: "#dedad5", text: "#3d3934" },
    faded: { fill: "#eeece9", text: "#736d66" },
    bar: "#f0813c",
    grid: "#efedea",
    axis: "#736d66",
  },
  dark: {
    lightness: 0.75,
    chroma: 0.125,
    ink: "#1d0e04",
    neutral: { fill: "#40404a", text: "#e4e4e9" },
    faded: { fill: "#27272e", text: "#9696a1" },
    bar: "#ee8443",
    grid: "#25252b",
    axis: "#9696a1",
  },
};

/** From crimson to gold, as hot metal glows. */
const [FIRST_HUE, HUES, HUE_STEP] = [18, 9, 8];

/** Related functions share a hue, and differ a little in lightness. Unnamed ones are duller. */
export function paintOf(name: string, palette: Palette): Paint {
  const kind = kindOf(name);
  if (kind === "standIn") return palette.neutral;
  const step = hashText(familyOf(name)) % HUES;
  const shade = (hashText(name) % 7) - 3;
  // Yellows turn muddy at the lightness that suits reds.
  const lightness = palette.lightness + 0.008 * shade + 0.011 * (step - HUES / 2);
  const chroma = palette.chroma * (kind === "unnamed" ? 0.45 : 1);
  return {
    fill: `oklch(${lightness} ${chroma} ${FIRST_HUE + step * HUE_STEP})`,
    text: palette.ink,
  };
}
