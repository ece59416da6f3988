// The files that the page shows. The URL has their names, and the page or `pyrometer view` has them.
import { type Call } from "../api/connect";
import { convertFile, fetchViewedFile, type ProfileFile } from "../api/document";
import { messageOf } from "./load";

const dropped = new Map<string, Blob>();

/** Keeps a file until the page closes, and returns a name that no other has. */
export function keepFile(file: File): string {
  let name = file.name;
  for (let count = 2; dropped.has(name); count++) name = `${file.name} (${count})`;
  dropped.set(name, file);
  return name;
}

export function isDropped(name: string): boolean {
  return dropped.has(name);
}

async function loadFile(call: Call, names: readonly string[], index: number, type: string) {
  const name = names[index]!;
  const content =
    dropped.get(name) ??
    (await fetchViewedFile(call, index).catch(() => {
      throw new Error(`This page does not hold ${name} any more. Drop it here again.`);
    }));
  return convertFile(call, name, content, type).catch((error: unknown) => {
    throw new Error(`${name}: ${messageOf(error)}`);
  });
}

/** The last is the one that is looked at, and any other its baseline, which gets the same type. */
export async function loadFiles(call: Call, names: readonly string[], type: string) {
  const after = await loadFile(call, names, names.length - 1, type);
  const before: ProfileFile | undefined =
    names.length > 1 ? await loadFile(call, names, 0, after.sampleType) : undefined;
  if (before && before.unit !== after.unit) {
    throw new Error(`One file counts ${before.unit} and the other ${after.unit}.`);
  }
  return { after, before };
}
