// The cost of a function's lines.

export interface LineCost {
  file: string;
  /** 0 if it is not known. */
  line: number;
  self: number;
  total: number;
}

export interface FileLines {
  file: string;
  /** In order of their numbers. */
  lines: LineCost[];
}

/** The costliest file first. */
export function byFile(lines: readonly LineCost[]): FileLines[] {
  const files = new Map<string, LineCost[]>();
  for (const line of [...lines].sort((a, b) => b.total - a.total)) {
    if (line.line > 0 && !files.get(line.file)?.push(line)) files.set(line.file, [line]);
  }
  return [...files].map(([file, own]) => ({ file, lines: own.sort((a, b) => a.line - b.line) }));
}

/** The numbers of the lines to show: those with a cost, and a few around each. */
export function withContext(lines: readonly LineCost[], around: number): number[] {
  const near = ({ line }: LineCost) =>
    Array.from({ length: 2 * around + 1 }, (_, offset) => line - around + offset);
  return [...new Set(lines.flatMap(near))].filter((line) => line > 0).sort((a, b) => a - b);
}

/** Fills in {file}, {line} and {service}. {file:N} drops the first N folders of the path. */
export function sourceLink(template: string, file: string, line: number, service: string): string {
  const steps = file.split("/").filter(Boolean).map(encodeURIComponent);
  return template
    .replace(/\{file(?::(\d+))?\}/g, (_, dropped = "0") => steps.slice(Number(dropped)).join("/"))
    .replaceAll("{line}", String(line))
    .replaceAll("{service}", encodeURIComponent(service));
}
