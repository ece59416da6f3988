import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Icon } from "./Icon";

type OnFiles = (files: File[]) => void;

export function FilePicker({
  onFiles,
  children,
}: {
  onFiles: OnFiles;
  children: ComponentChildren;
}) {
  const pick = (input: HTMLInputElement) => {
    if (input.files?.length) onFiles([...input.files]);
    input.value = ""; // so that the same file can be picked again
  };
  return (
    <label class="button file-picker">
      <Icon name="file" />
      {children}
      <input
        type="file"
        class="visually-hidden"
        multiple
        onChange={(event) => pick(event.currentTarget)}
      />
    </label>
  );
}

/** Takes files that are dropped anywhere on the page. */
export function DropTarget({ onFiles }: { onFiles: OnFiles }) {
  const [isOver, setIsOver] = useState(false);
  useEffect(() => {
    const listeners = new AbortController();
    const on = (type: "dragover" | "dragleave" | "drop", act: (event: DragEvent) => void) =>
      addEventListener(
        type,
        (event) => {
          if (!event.dataTransfer?.types.includes("Files")) return;
          event.preventDefault();
          act(event);
        },
        { signal: listeners.signal },
      );
    on("dragover", () => setIsOver(true));
    on("dragleave", (event) => setIsOver(event.relatedTarget !== null));
    on("drop", ({ dataTransfer }) => {
      setIsOver(false);
      if (dataTransfer?.files.length) onFiles([...dataTransfer.files]);
    });
    return () => listeners.abort();
  }, [onFiles]);
  return isOver ? (
    <p class="drop-target">Drop a profile to look at it, or two to compare them</p>
  ) : null;
}
