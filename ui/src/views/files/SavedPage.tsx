import { useMemo } from "preact/hooks";
import { type ProfileFile, readProfileFile } from "../../api/document";
import { type Load, messageOf } from "../../state/load";
import { useUrlParams } from "../../state/url";
import { editsSearch, readView, type View, writeView } from "../../state/view";
import { Header } from "../common/Header";
import { Failure } from "../common/Message";
import { FileContent, FileSummary } from "./FileContent";

/** The page of an HTML file, which carries its profile as `json`. */
export function SavedPage({ json }: { json: string }) {
  const file = useMemo(() => open(json), [json]);
  // The fragment is the one part of a file's URL that every browser lets a page change.
  const [params, navigate] = useUrlParams("hash");
  const view = readView(params);
  const change = (patch: Partial<View>) =>
    navigate(writeView({ ...view, ...patch }), { replace: editsSearch(view, patch) });
  return (
    <>
      <Header>{file.value && <FileSummary after={file.value} />}</Header>
      <main>
        {file.state === "failed" && (
          <Failure title="This file’s profile cannot be read" reason={file.message} />
        )}
        {file.value && <FileContent after={file.value} view={view} onChange={change} />}
      </main>
    </>
  );
}

function open(json: string): Load<ProfileFile> {
  try {
    return { state: "ready", value: readProfileFile(JSON.parse(json)) };
  } catch (error) {
    return { state: "failed", message: messageOf(error) };
  }
}
