// Deploys and annotations, baselines, and what changed.
import type { Pair } from "../model/comparison";
import { BUILD_LABEL, parseSelector } from "../model/selector";
import type { Marker } from "../model/timeline";
import { type Call, jsonOf } from "./connect";
import { list, number, object, text } from "./json";
import { profilesFields, type Side } from "./querier";

const CHANGES = "pyrometer.v1.ChangeService";

export async function fetchMarkers(call: Call, side: Side): Promise<Marker[]> {
  const reply = await call(`${CHANGES}/ListEvents`, profilesFields(side));
  const deploys = list(reply.deploys, object).map((deploy) => {
    const isBuild = deploy.label === BUILD_LABEL;
    const [from, to] = [deploy.from, deploy.to].map((value) =>
      isBuild ? `build ${text(value).slice(0, 8)}` : text(value),
    );
    return {
      time: number(deploy.time),
      text: to!,
      description: `Deploy of ${to!}, after ${from!}`,
    };
  });
  const notes = list(reply.annotations, object).map((note) => ({
    time: number(note.time),
    text: text(note.text),
    description: text(note.text),
    id: text(note.id),
  }));
  return [...deploys, ...notes].sort((a, b) => a.time - b.time);
}

export function annotate(call: Call, note: { time: number; service: string; text: string }) {
  return call(`${CHANGES}/Annotate`, note);
}

export function deleteAnnotation(call: Call, id: string) {
  return call(`${CHANGES}/DeleteAnnotation`, { id });
}

/** What to compare: both sides of a moment, or else the interval and the calm before it. */
export async function chooseBaseline(call: Call, side: Side, at?: number) {
  const reply = await call(`${CHANGES}/ChooseBaseline`, { profiles: profilesFields(side), at });
  const read = (message: unknown) => {
    const { labelSelector, start, end } = object(message);
    const matchers = parseSelector(text(labelSelector)) ?? side.matchers;
    return { matchers, interval: { from: number(start), until: number(end) + 1 } };
  };
  return { before: read(reply.before), after: read(reply.after) };
}

export interface Finding extends Pair {
  function: string;
  /** "self", "total" or "call". */
  scope: string;
  callee: string;
  caller: string;
  /** "new", "removed" or empty. */
  code: string;
  /** What it has beyond what is expected, as a part of the expected total. */
  change: number;
  significant: boolean;
  places: { label: string; value: string; share: number }[];
}

export interface Explanation {
  summary: string[];
  findings: Finding[];
}

function explanationOf(reply: Record<string, unknown>): Explanation {
  const findings = list(reply.findings, object).map((finding) => ({
    function: text(finding.function),
    scope: text(finding.scope),
    callee: text(finding.callee),
    caller: text(finding.caller),
    code: text(finding.code),
    before: number(finding.before),
    after: number(finding.after),
    change: number(finding.percent) / 100,
    significant: finding.significant === true,
    places: list(finding.places, object).map((place) => ({
      label: text(place.label),
      value: text(place.value),
      share: number(place.shareOfChange),
    })),
  }));
  return { summary: list(reply.summary, text), findings };
}

export async function explainStored(call: Call, before: Side, after: Side, requests?: Pair) {
  const reply = await call(`${CHANGES}/Explain`, {
    before: profilesFields(before),
    after: profilesFields(after),
    requestsBefore: requests?.before,
    requestsAfter: requests?.after,
  });
  return explanationOf(reply);
}

interface HeldFile {
  sampleType: string;
  content?: Blob;
}

export async function explainFiles(call: Call, before: HeldFile, after: HeldFile, requests?: Pair) {
  const form = new FormData();
  form.set("before", before.content ?? "");
  form.set("after", after.content ?? "");
  const params = new URLSearchParams({ type: after.sampleType });
  if (requests) params.set("requests", `${requests.before},${requests.after}`);
  return explanationOf(await jsonOf(await call.send(`page/explain?${params.toString()}`, form)));
}
