// A canvas reads a hex colour many times faster than one in OKLCH.

/** Björn Ottosson's definition of Oklab: from a and b to the cones, and from those to linear sRGB. */
const CONES = [
  [0.3963377774, 0.2158037573],
  [-0.1055613458, -0.0638541728],
  [-0.0894841775, -1.291485548],
] as const;
const CHANNELS = [
  [4.0767416621, -3.3077115913, 0.2309699292],
  [-1.2684380046, 2.6097574011, -0.3413193965],
  [-0.0041960863, -0.7034186147, 1.707614701],
] as const;

export function oklch(lightness: number, chroma: number, degrees: number): string {
  const angle = (degrees * Math.PI) / 180;
  const [a, b] = [chroma * Math.cos(angle), chroma * Math.sin(angle)];
  const [l = 0, m = 0, s = 0] = CONES.map((of) => (lightness + of[0] * a + of[1] * b) ** 3);
  let rgb = 1;
  for (const of of CHANNELS) {
    const linear = Math.min(Math.max(of[0] * l + of[1] * m + of[2] * s, 0), 1);
    const value = linear > 0.0031308 ? 1.055 * linear ** (1 / 2.4) - 0.055 : 12.92 * linear;
    rgb = (rgb << 8) | Math.round(255 * value);
  }
  return `#${rgb.toString(16).slice(1)}`;
}
