// Files that the page holds whole.
import { functionCosts, withBaseline } from "../model/functions";
import { eachStack, graphOf } from "../model/graph";
import { type Lens, type Part, WHOLE } from "../model/lens";
import type { LineCost } from "../model/lines";
import { groupOf, invert, reshape } from "../model/reshape";
import type { Tree } from "../model/tree";
import { nanosIn } from "../model/units";
import { explainFiles } from "./changes";
import type { ProfileFile } from "./document";
import { type Format, FORMATS, type Source } from "./source";

function linesOf({ tree, origins, lines }: ProfileFile, name: string): LineCost[] {
  const found = [];
  for (let at = 0; at < lines.length; at += 4) {
    if (tree.names[lines[at]!] !== name) continue;
    const [id = 0, line = 0, self = 0, total = 0] = lines.slice(at, at + 4);
    found.push({ file: origins[id]!.file, line, self, total });
  }
  return found;
}

function foldedText(tree: Tree, part: Part, { unit }: ProfileFile): Blob {
  const names = tree.names.map((name) => name.replaceAll(";", ":").replace(/[\r\n]/g, " "));
  const lines: string[] = [];
  eachStack(tree, part, (ids, value) => {
    const stack = ids.map((id) => names[id]).join(";") || "[unknown]";
    lines.push(`${stack} ${unit === "millionths" ? value / 1e6 : value}\n`);
  });
  return new Blob(lines);
}

/** It keeps every name and the unit, so the server makes the other formats from it. */
function speedscopeJson(tree: Tree, part: Part, { title, sampleType, unit }: ProfileFile): Blob {
  const samples: number[][] = [];
  const weights: number[] = [];
  eachStack(tree, part, (ids, value) => {
    samples.push(ids);
    weights.push(unit === "millionths" ? value / 1e6 : value * (nanosIn(unit) ?? 1));
  });
  const profile = {
    type: "sampled",
    name: sampleType,
    unit: nanosIn(unit) ? "nanoseconds" : unit === "bytes" ? unit : "none",
    startValue: 0,
    endValue: weights.reduce((sum, weight) => sum + weight, 0),
  };
  const file = {
    $schema: "https://www.speedscope.app/file-format-schema.json",
    exporter: "pyrometer@page",
    name: title,
    shared: { frames: tree.names.map((name) => ({ name })) },
    profiles: [{ ...profile, samples, weights }],
  };
  return new Blob([JSON.stringify(file)]);
}

export function fileSource(after: ProfileFile, before?: ProfileFile): Source {
  const files = before ? [after, before] : [after];
  const named = { after, before: before ?? after };
  // The graph and the table ask for the same trees.
  let last: { key: string; trees: Tree[] } | undefined;
  const shaped = (lens: Lens) => {
    const key = JSON.stringify({ ...lens, inverted: false });
    if (last?.key !== key) last = { key, trees: reshape(files, lens) };
    return last.trees;
  };
  const treesOf = (lens: Lens, part: Part) =>
    lens.inverted ? invert(shaped(lens), part) : shaped(lens);

  return {
    key: JSON.stringify(files.map((file) => [file.title, file.sampleType])),
    title: after.title,
    unit: after.unit,
    cpu: after.sampleType === "cpu",
    seconds: { before: named.before.durationNanos / 1e9, after: after.durationNanos / 1e9 },
    online: after.content !== undefined,
    formats: after.content ? (Object.keys(FORMATS) as Format[]) : [".speedscope.json", ".folded"],

    graph: (_call, lens, part) => Promise.resolve(graphOf(treesOf(lens, part), lens.inverted)),
    table(_call, lens) {
      const [own = [], baseline] = shaped(lens).map(functionCosts);
      const functions = baseline ? withBaseline(own, baseline) : own;
      const origins = new Map(
        files.flatMap((file) =>
          file.origins.map((origin, id) => [groupOf(file.tree.names[id]!, origin, lens), origin]),
        ),
      );
      return Promise.resolve({
        functions,
        functionCount: functions.length,
        origins,
        averaged: false,
      });
    },
    lines: (_call, name, side) => Promise.resolve(linesOf(named[side], name)),
    async export(call, { lens, part, format, side }) {
      const tree = treesOf(lens, part)[files.indexOf(named[side])]!;
      const rest = lens.inverted ? WHOLE : part;
      if (format === ".folded") return foldedText(tree, rest, named[side]);
      const json = speedscopeJson(tree, rest, named[side]);
      if (format === ".speedscope.json") return json;
      const params = new URLSearchParams({ as: `profile${format}`, title: named[side].title });
      return (await call.send(`page/convert?${params.toString()}`, json)).blob();
    },
    explain: before && ((call, requests) => explainFiles(call, before, after, requests)),
  };
}
