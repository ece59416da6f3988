import inter from "@fontsource-variable/inter/files/inter-latin-wght-normal.woff2";

const NAME = "Pyrometer Inter";
export const FONT_FAMILY = `"${NAME}", system-ui, sans-serif`;

/** The font is part of the script, so that an HTML file needs nothing beside it. */
export function loadFont(): Promise<unknown> {
  const face = new FontFace(NAME, inter, { weight: "100 900" });
  document.fonts.add(face);
  return face.load();
}
