/** 32-bit FNV-1a. */
export function hashText(text: string): number {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return hash >>> 0;
}

/** Adds a value to a hash, such that the order of values matters. */
export function hashNext(hash: number, value: number): number {
  const mixed = Math.imul(hash ^ value, 0x9e3779b1) + 1;
  return (mixed ^ (mixed >>> 15)) >>> 0;
}
