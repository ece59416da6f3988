// How stacks are reshaped before anything is drawn or counted.

export const GROUPINGS = ["function", "file", "module"] as const;
export type Grouping = (typeof GROUPINGS)[number];

/** It applies in the order of its fields. */
export interface Lens {
  /** Searches. A frame whose name, file or module one of them finds is left out. */
  hide: readonly string[];
  group: Grouping;
  /** Keeps the stacks that have this frame, from where it is first called. */
  focus: string;
  /** Or up to there. */
  callers: boolean;
  collapse: boolean;
  inverted: boolean;
}

export const CLEAR_LENS: Lens = {
  hide: [],
  group: "function",
  focus: "",
  callers: false,
  collapse: false,
  inverted: false,
};

/** The stacks that start with `path`. With `otherThan`, those that go on, but not to one of these. */
export interface Part {
  path: readonly string[];
  otherThan: readonly string[];
}

export const WHOLE: Part = { path: [], otherThan: [] };
