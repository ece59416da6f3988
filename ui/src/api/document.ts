// One sample type of a file, as an HTML file carries it and as the server converts a dropped one.
// src/format/page_data.c writes it.
import { treeFromPreorder } from "../model/decode";
import { NO_ORIGIN } from "../model/frames";
import type { HeldTree } from "../model/reshape";
import { type Call, jsonOf } from "./connect";
import { list, number, numbers, object, text } from "./json";
import { originOf } from "./source";

export interface ProfileFile extends HeldTree {
  title: string;
  sampleType: string;
  sampleTypes: string[];
  unit: string;
  durationNanos: number;
  /** A name's id, a line, and its self and total values, for each line. */
  lines: readonly number[];
  /** The file itself, where there is a server to send it to. */
  content?: Blob;
}

export function readProfileFile(json: unknown): ProfileFile {
  const file = object(json);
  const tree = treeFromPreorder(list(file.names, text), numbers(file.nodes));
  const origins = list(file.origins, object).map(originOf);
  const originOfName = numbers(file.originOfName);
  return {
    title: text(file.title),
    sampleType: text(file.sampleType),
    sampleTypes: list(file.sampleTypes, text),
    unit: text(file.unit),
    durationNanos: number(file.durationNanos),
    tree,
    origins: tree.names.map((_, id) => origins[originOfName[id] ?? -1] ?? NO_ORIGIN),
    lines: numbers(file.lines),
  };
}

/** Has the server read a file of any format. Without a `type` it picks one. */
export async function convertFile(call: Call, title: string, content: Blob, type = "") {
  const path = `page/convert?${new URLSearchParams({ title, type }).toString()}`;
  return { ...readProfileFile(await jsonOf(await call.send(path, content))), content };
}

/** One of those that `pyrometer view` was given. */
export async function fetchViewedFile(call: Call, index: number): Promise<Blob> {
  return (await call.send(`page/file?number=${index}`)).blob();
}
