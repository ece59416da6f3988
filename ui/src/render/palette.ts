// The colours of what is drawn on canvases. Those of the page around them are in styles/base.css.
import type { Pair } from "../model/comparison";
import { familyOf, kindOf, NO_ORIGIN, type Origin } from "../model/frames";
import { hashText } from "../model/hash";
import type { Theme } from "../state/theme";
import { oklch } from "./oklch";

export interface Paint {
  fill: string;
  text: string;
  /** For new and removed code, which colour alone must not tell. */
  hatched?: boolean;
}

export interface Palette {
  /** The lightness and chroma, in OKLCH, of a named function. */
  lightness: number;
  chroma: number;
  ink: string;
  /** The lightness of the slightest change and of the greatest. */
  changes: [number, number];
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
    changes: [0.92, 0.72],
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
    changes: [0.68, 0.76],
    neutral: { fill: "#40404a", text: "#e4e4e9" },
    faded: { fill: "#27272e", text: "#9696a1" },
    bar: "#ee8443",
    grid: "#25252b",
    axis: "#9696a1",
  },
};

/** Native code glows like hot metal, interpreted code is green, and the kernel's is violet. */
const FIRST_HUES: Record<Origin["kind"], number> = { native: 18, interpreted: 122, kernel: 258 };
const [HUES, HUE_STEP] = [9, 8];

/** A module has one hue, and its functions differ a little in lightness. Unnamed ones are duller. */
export function paintOf(name: string, origin: Origin | undefined, palette: Palette): Paint {
  const kind = kindOf(name);
  if (kind === "standIn") return palette.neutral;
  const { module, kind: code } = origin ?? NO_ORIGIN;
  const step = hashText(module || familyOf(name)) % HUES;
  const hue = FIRST_HUES[code] + step * HUE_STEP + (hashText(familyOf(name)) % 7) - 3;
  const shade = (hashText(name) % 7) - 3;
  // Yellows turn muddy at the lightness that suits reds.
  const lift = code === "native" ? 0.011 * (step - HUES / 2) : 0;
  const chroma = palette.chroma * (kind === "unnamed" ? 0.45 : code === "native" ? 1 : 0.75);
  return {
    fill: oklch(palette.lightness + 0.011 * shade + lift, chroma, hue),
    text: palette.ink,
  };
}

const LEAST_CHANGE = 0.05;

/** Orange for more and blue for less, which the common kinds of colour blindness keep apart. */
export function paintOfChange({ before, after }: Pair, palette: Palette): Paint {
  const change = (after - before) / Math.max(before, after);
  if (!(Math.abs(change) >= LEAST_CHANGE)) return palette.neutral;
  const strength = Math.abs(change) ** 0.7;
  const [slight, great] = palette.changes;
  const chroma = (0.025 + 0.14 * strength) * (change > 0 ? 1 : 0.8);
  return {
    fill: oklch(slight + (great - slight) * strength, chroma, change > 0 ? 48 : 250),
    text: palette.ink,
    hatched: before === 0 || after === 0,
  };
}
