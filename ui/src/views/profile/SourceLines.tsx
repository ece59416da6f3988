import { useCallback, useMemo } from "preact/hooks";
import type { Call } from "../../api/connect";
import type { Source } from "../../api/source";
import { fetchSourceCode } from "../../api/sourceCode";
import type { Pair } from "../../model/comparison";
import { byFile, type FileLines, sourceLink, withContext } from "../../model/lines";
import { formatShare, formatValue } from "../../model/units";
import { useLoad } from "../../state/load";
import { Note, Pending } from "../common/Message";

interface Props {
  source: Source;
  name: string;
  /** Lines move between versions, so a comparison has those of one side. */
  side: keyof Pair;
  total: number;
}

const CONTEXT_LINES = 3;
const MOST_FILES = 5;

/** A function's cost by line, beside its source where the server has that. */
export function SourceLines({ source, name, side, total }: Props) {
  const [load] = useLoad(
    useCallback(
      async (call: Call) => byFile(await source.lines(call, name, side)),
      [source, name, side],
    ),
  );
  return (
    <section class="card lines" aria-label="Lines">
      <div class="card-head">
        <h2>By line{source.explain && `, ${side}`}</h2>
      </div>
      {load.state !== "ready" ? (
        <Pending load={load} title="Adding up its lines…" />
      ) : load.value.length === 0 ? (
        <p class="pending hint">
          These profiles have no line numbers for it. Native code has them when it is built with -g.
        </p>
      ) : (
        load.value
          .slice(0, MOST_FILES)
          .map((own) => <Listing key={own.file} {...{ source, own, total }} />)
      )}
    </section>
  );
}

function Listing({ source, own, total }: { source: Source; own: FileLines; total: number }) {
  const { file, lines } = own;
  const [first, last] = [
    Math.max(lines[0]!.line - CONTEXT_LINES, 1),
    lines.at(-1)!.line + CONTEXT_LINES,
  ];
  const [load] = useLoad(
    useMemo(
      () => (source.online ? (call: Call) => fetchSourceCode(call, file, first, last) : undefined),
      [source.online, file, first, last],
    ),
  );
  const code = load.value;
  const textOf = (line: number) => code?.lines[line - code.first];
  const costs = new Map(lines.map((cost) => [cost.line, cost]));
  const numbers = withContext(lines, CONTEXT_LINES).filter(
    (line) => costs.has(line) || textOf(line) !== undefined,
  );
  const hottest = Math.max(...lines.map((cost) => cost.total));
  const amount = (value = 0) => (value > 0 ? formatValue(value, source.unit) : "");
  return (
    <>
      <table aria-label={`Lines of ${file}`}>
        <thead>
          <tr>
            <th scope="col">Self</th>
            <th scope="col" colSpan={2}>
              Total
            </th>
            <th scope="col">Line</th>
            <th scope="col" class="code">
              {file || "Source"}
            </th>
          </tr>
        </thead>
        <tbody>
          {numbers.map((line, index) => {
            const cost = costs.get(line);
            const follows = index === 0 || numbers[index - 1] === line - 1 || !code?.lines.length;
            return (
              <tr
                key={line}
                class={[cost?.total === hottest && "hottest", !follows && "after-gap"]
                  .filter(Boolean)
                  .join(" ")}
                style={{ "--share": (cost?.total ?? 0) / hottest }}
              >
                <td>{amount(cost?.self)}</td>
                <td>{amount(cost?.total)}</td>
                <td class="hint">{cost && formatShare(cost.total, total)}</td>
                <td class="number">
                  {code?.urlTemplate ? (
                    <a
                      href={sourceLink(code.urlTemplate, file, line, source.title)}
                      target="_blank"
                      rel="noreferrer"
                    >
                      {line}
                    </a>
                  ) : (
                    line
                  )}
                </td>
                <td class="code">{textOf(line)}</td>
              </tr>
            );
          })}
        </tbody>
      </table>
      {load.state === "failed" && <Note>The source cannot be read: {load.message}</Note>}
      {code?.lines.length === 0 && code.hasFolders && <Note>No --source-dir has this file.</Note>}
      {code && !code.hasFolders && !code.urlTemplate && (
        <Note>
          Start Pyrometer with --source-dir to see the source here, or with --source-url for links.
        </Note>
      )}
    </>
  );
}
