// The profile that an HTML file carries inside it.
import { treeFromPreorder } from "../model/decode";
import { functionCosts } from "../model/functions";
import type { Profile } from "../model/profile";
import { list, number, object, text } from "./json";

export interface ProfileFile {
  title: string;
  sampleType: string;
  durationNanos: number;
  profile: Profile;
}

export function parseProfileFile(json: string): ProfileFile {
  const file = object(JSON.parse(json));
  const tree = treeFromPreorder(list(file.names, text), list(file.nodes, number));
  const functions = functionCosts(tree);
  const unit = text(file.unit);
  return {
    title: text(file.title),
    sampleType: text(file.sampleType),
    durationNanos: number(file.durationNanos),
    profile: {
      tree,
      trimmed: false,
      functions,
      functionCount: functions.length,
      unit,
      averaged: false,
    },
  };
}
