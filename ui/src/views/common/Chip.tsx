import type { ComponentChildren } from "preact";
import { Icon } from "./Icon";

interface Props {
  /** Completes "Remove the …". */
  label: string;
  onRemove: () => void;
  children: ComponentChildren;
}

/** Something that narrows what is shown, until it is removed. */
export function Chip({ label, onRemove, children }: Props) {
  return (
    <span class="chip" title={label}>
      <span class="chip-text">{children}</span>
      <button type="button" aria-label={`Remove the ${label}`} onClick={onRemove}>
        <Icon name="close" />
      </button>
    </span>
  );
}
