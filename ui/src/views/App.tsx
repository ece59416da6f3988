import { keepFile } from "../state/files";
import { useUrlParams } from "../state/url";
import { DropTarget } from "./common/FilePicker";
import { ExplorerPage } from "./explorer/ExplorerPage";
import { FilesPage, paramsOfFiles } from "./files/FilesPage";

/** The server's page. */
export function App() {
  const [params, navigate] = useUrlParams("search");
  // Of two files, the older is the baseline.
  const open = (files: File[]) => {
    const pair = files.slice(0, 2).sort((a, b) => a.lastModified - b.lastModified);
    navigate(paramsOfFiles(params, pair.map(keepFile)));
  };
  return (
    <>
      {params.has("file") ? (
        <FilesPage params={params} navigate={navigate} />
      ) : (
        <ExplorerPage params={params} navigate={navigate} onFiles={open} />
      )}
      <DropTarget onFiles={open} />
    </>
  );
}
