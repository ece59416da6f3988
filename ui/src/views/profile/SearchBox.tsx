import { useEffect, useRef } from "preact/hooks";
import { Icon } from "../common/Icon";

/** The slash key leads here from anywhere on the page. */
export function SearchBox({ text, onInput }: { text: string; onInput: (text: string) => void }) {
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    const focusOnSlash = (event: KeyboardEvent) => {
      if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      input.current?.focus();
      input.current?.select();
    };
    addEventListener("keydown", focusOnSlash);
    return () => removeEventListener("keydown", focusOnSlash);
  }, []);
  return (
    <label class="search">
      <Icon name="search" />
      <input
        ref={input}
        type="search"
        aria-label="Search functions"
        placeholder="Search functions"
        title="Text, or a regular expression between slashes"
        spellcheck={false}
        value={text}
        onInput={(event) => onInput(event.currentTarget.value)}
      />
      {text === "" && <kbd aria-hidden="true">/</kbd>}
    </label>
  );
}
