// Profiles in the server's store.
import { treeFromPreorder } from "../model/decode";
import { withBaseline } from "../model/functions";
import { align, graphOf } from "../model/graph";
import { CLEAR_LENS, type Lens } from "../model/lens";
import { profileType } from "../model/profileType";
import { wholePattern } from "../model/search";
import { formatSelector } from "../model/selector";
import { lengthOf } from "../model/time";
import { explainStored } from "./changes";
import type { Call } from "./connect";
import { list, number, object, text } from "./json";
import { lensFields, PROFILES, profilesFields, type Side } from "./querier";
import { type Format, FORMATS, originOf, type Source } from "./source";

const MAX_NODES = 32768;
const MAX_FUNCTIONS = 50000;

function treeOf(message: unknown) {
  const { names, nodes } = object(message);
  return treeFromPreorder(list(names, text), list(nodes, number));
}

function fetchTop(call: Call, side: Side, lens: Lens, fields: object) {
  const request = { ...profilesFields(side), lens: lensFields(side, lens), ...fields };
  return call(`${PROFILES}/SelectTopFunctions`, request);
}

async function fetchTable(call: Call, sides: Side[], lens: Lens) {
  const fields = { limit: MAX_FUNCTIONS, withOrigins: true };
  const replies = await Promise.all(sides.map((side) => fetchTop(call, side, lens, fields)));
  const rows = replies.map((reply) => list(reply.functions, object));
  const [after = [], before] = rows.map((side) =>
    side.map((row) => ({ name: text(row.name), self: number(row.self), total: number(row.total) })),
  );
  const functions = before ? withBaseline(after, before) : after;
  return {
    functions,
    functionCount: Math.max(functions.length, number(replies[0]?.functionCount)),
    origins: new Map(rows.flatMap((side) => side.map((row) => [text(row.name), originOf(row)]))),
    averaged: replies[0]?.averaged === true,
  };
}

function bytesOf(base64: string): Uint8Array<ArrayBuffer> {
  const letters = atob(base64);
  return new Uint8Array(letters.length).map((_, at) => letters.charCodeAt(at));
}

export function storedSource(title: string, after: Side, before?: Side): Source {
  const sides = before ? [after, before] : [after];
  const named = { after, before: before ?? after };
  const type = profileType(after.typeId);
  return {
    key: JSON.stringify(sides.map((side) => [side.typeId, side.matchers, side.id])),
    title,
    unit: type.unit,
    cpu: type.cpu,
    seconds: {
      before: lengthOf(named.before.interval) / 1000,
      after: lengthOf(after.interval) / 1000,
    },
    online: true,
    formats: Object.keys(FORMATS) as Format[],

    async graph(call, lens, part) {
      const reply = await call(`${PROFILES}/SelectGraph`, {
        profiles: profilesFields(after),
        baseline: before && profilesFields(before),
        lens: lensFields(after, lens, part),
        maxNodes: MAX_NODES,
      });
      const trees = before ? [reply.tree, reply.baseline] : [reply.tree];
      return graphOf(align(trees.map(treeOf)), true);
    },
    table: (call, lens) => fetchTable(call, sides, lens),
    async search(call, lens, search) {
      const reply = await fetchTop(call, after, lens, { limit: 1, search: wholePattern([search]) });
      return { found: number(reply.matched), whole: number(reply.total) };
    },
    async lines(call, name, side) {
      const reply = await call(`${PROFILES}/SelectLines`, {
        profiles: profilesFields(named[side]),
        lens: lensFields(after, CLEAR_LENS),
        function: name,
      });
      return list(reply.lines, object).map((row) => ({
        file: text(row.file),
        line: number(row.line),
        self: number(row.self),
        total: number(row.total),
      }));
    },
    async export(call, { lens, part, format, side }) {
      const reply = await call(`${PROFILES}/Export`, {
        profiles: profilesFields(named[side]),
        lens: lensFields(after, lens, part),
        fileName: `profile${format}`,
        title: `${type.title} of ${formatSelector(named[side].matchers)}`,
      });
      return new Blob([bytesOf(text(reply.content))]);
    },
    explain: before && ((call, requests) => explainStored(call, before, after, requests)),
  };
}
