import { useCallback, useEffect } from "preact/hooks";
import type { Call } from "../../api/connect";
import { isDropped, keepFile, loadFiles } from "../../state/files";
import { useLoad } from "../../state/load";
import { homeOf } from "../../state/query";
import { useStable } from "../../state/stable";
import type { Navigate } from "../../state/url";
import { editsSearch, readView, type View, writeView } from "../../state/view";
import { FilePicker } from "../common/FilePicker";
import { Header } from "../common/Header";
import { Failure, Loading } from "../common/Message";
import { Select } from "../common/Select";
import { FileContent, FileSummary } from "./FileContent";

/** The address that shows one file, or compares the second with the first. */
export function paramsOfFiles(now: URLSearchParams, names: readonly string[], type = "") {
  const entries = [
    ["tenant", now.get("tenant") ?? ""],
    ...names.map((name) => ["file", name]),
    ["type", type],
  ];
  return new URLSearchParams(entries.filter(([, value]) => value));
}

/** Files that were dropped on the server's page, or given to `pyrometer view`. */
export function FilesPage({ params, navigate }: { params: URLSearchParams; navigate: Navigate }) {
  const names = useStable(params.getAll("file").slice(0, 2));
  const type = params.get("type") ?? "";
  const view = readView(params);
  const [load, busy] = useLoad(
    useCallback((call: Call) => loadFiles(call, names, type), [names, type]),
  );
  const change = (patch: Partial<View>) =>
    navigate(
      new URLSearchParams([
        ...paramsOfFiles(params, names, type),
        ...writeView({ ...view, ...patch }),
      ]),
      {
        replace: editsSearch(view, patch),
      },
    );
  useEffect(() => {
    document.title = `${names.join(" → ")} · Pyrometer`;
  }, [names]);

  const files = load.state === "ready" && !busy ? load.value : undefined;
  const isViewer = load.state !== "failed" && !isDropped(names[0]!);
  return (
    <>
      <Header home={isViewer ? undefined : homeOf(params.get("tenant") ?? undefined)}>
        {files && <FileSummary {...files} />}
        {files && files.after.sampleTypes.length > 1 && (
          <Select
            label="Sample type"
            caption="Type"
            value={files.after.sampleType}
            options={files.after.sampleTypes}
            onChange={(to) => navigate(paramsOfFiles(params, names, to))}
          />
        )}
        {files && !files.before && (
          <FilePicker
            onFiles={([file]) => navigate(paramsOfFiles(params, [...names, keepFile(file!)], type))}
          >
            Compare with…
          </FilePicker>
        )}
      </Header>
      <main>
        {busy && <Loading title="Reading the file…" />}
        {!busy && load.state === "failed" && (
          <Failure title="This file cannot be shown" reason={load.message} />
        )}
        {files && <FileContent {...files} view={view} onChange={change} />}
      </main>
    </>
  );
}
