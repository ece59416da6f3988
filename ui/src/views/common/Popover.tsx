import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

interface Props {
  /** The panel's name for assistive technology. */
  label: string;
  button: ComponentChildren;
  children: (close: () => void) => ComponentChildren;
}

const SCREEN_MARGIN = 12;

/** A button that opens a panel below it, until Escape or a click or the focus goes elsewhere. */
export function Popover({ label, button, children }: Props) {
  const [open, setOpen] = useState(false);
  const root = useRef<HTMLDivElement>(null);
  const trigger = useRef<HTMLButtonElement>(null);
  const panel = useRef<HTMLDivElement>(null);
  const close = () => {
    setOpen(false);
    trigger.current?.focus();
  };

  useEffect(() => {
    const closeIfOutside = (event: Event) => {
      if (!root.current?.contains(event.target as Node)) setOpen(false);
    };
    addEventListener("pointerdown", closeIfOutside);
    addEventListener("focusin", closeIfOutside);
    return () => {
      removeEventListener("pointerdown", closeIfOutside);
      removeEventListener("focusin", closeIfOutside);
    };
  }, []);

  useLayoutEffect(() => {
    if (!panel.current) return;
    const overhang = panel.current.getBoundingClientRect().right + SCREEN_MARGIN - innerWidth;
    panel.current.style.left = `${-Math.max(overhang, 0)}px`;
  }, [open]);

  return (
    <div class="popover" ref={root} onKeyDown={(event) => event.key === "Escape" && close()}>
      <button
        type="button"
        class="button"
        ref={trigger}
        aria-haspopup="dialog"
        aria-expanded={open}
        onClick={() => setOpen(!open)}
      >
        {button}
      </button>
      {open && (
        <div class="popover-panel" ref={panel} role="dialog" aria-label={label}>
          {children(close)}
        </div>
      )}
    </div>
  );
}
