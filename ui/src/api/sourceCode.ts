import type { Call } from "./connect";
import { list, text } from "./json";
import { PROFILES } from "./querier";

export interface SourceCode {
  first: number;
  /** From line `first` on; none if the server has not found the file. */
  lines: string[];
  urlTemplate: string;
  hasFolders: boolean;
}

export async function fetchSourceCode(call: Call, file: string, first: number, last: number) {
  const reply = await call(`${PROFILES}/ReadSource`, { file, firstLine: first, lastLine: last });
  return {
    first,
    lines: list(reply.lines, text),
    urlTemplate: text(reply.urlTemplate),
    hasFolders: reply.hasFolders === true,
  } satisfies SourceCode;
}
