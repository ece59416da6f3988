import { useState } from "preact/hooks";
import { type Format, FORMATS, type Source } from "../../api/source";
import type { Pair } from "../../model/comparison";
import type { Lens, Part } from "../../model/lens";
import { useAction } from "../../state/load";
import { Icon } from "../common/Icon";
import { Popover } from "../common/Popover";
import { Segments } from "../common/Segments";

interface Props {
  source: Source;
  lens: Lens;
  part: () => Part;
  compares: boolean;
}

function save(content: Blob, name: string): void {
  const href = URL.createObjectURL(content);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function ExportMenu({ source, lens, part, compares }: Props) {
  const [side, setSide] = useState<keyof Pair>("after");
  const { run, busy, failure } = useAction();
  const download = (format: Format, close: () => void) =>
    run(async (call) => {
      const what = { lens, part: part(), format, side: compares ? side : "after" };
      const stem = source.title.replace(/\..*/s, "").replace(/[^\w-]+/g, "_") || "profile";
      save(await source.export(call, what), `${stem}${compares ? `-${side}` : ""}${format}`);
      close();
    });
  const button = (
    <>
      <Icon name="download" />
      Export
    </>
  );
  return (
    <Popover label="Export what is shown" button={button}>
      {(close) => (
        <div class="menu-form">
          {compares && (
            <Segments
              label="Side"
              value={side}
              titles={{ before: "Before", after: "After" }}
              onChange={setSide}
            />
          )}
          <div class="options">
            {source.formats.map((format) => (
              <button
                key={format}
                type="button"
                disabled={busy}
                onClick={() => download(format, close)}
              >
                {FORMATS[format]} <span class="hint">{format}</span>
              </button>
            ))}
          </div>
          <p class={failure ? "problem" : "hint"} role={failure ? "alert" : undefined}>
            {failure ??
              (source.online
                ? "With the filters, simplifications and zoom on screen."
                : "“pyrometer convert” turns either into the other formats.")}
          </p>
        </div>
      )}
    </Popover>
  );
}
