import { Icon } from "./Icon";

interface Props<T> {
  label: string;
  /** Shown before the value. */
  caption?: string;
  value: T;
  options: readonly T[];
  titleOf?: (option: T) => string;
  onChange: (value: T) => void;
}

/** The browser's own list under our look. `value` is offered even if `options` lacks it. */
export function Select<T extends string>(props: Props<T>) {
  const { label, caption, value, options, titleOf = String, onChange } = props;
  return (
    <span class="button select">
      {caption && <span class="caption">{caption}</span>}
      <span class="select-value">{titleOf(value)}</span>
      <Icon name="chevronDown" />
      <select
        aria-label={label}
        value={value}
        onChange={(event) => onChange(event.currentTarget.value as T)}
      >
        {(options.includes(value) ? options : [value, ...options]).map((option) => (
          <option key={option} value={option}>
            {titleOf(option)}
          </option>
        ))}
      </select>
    </span>
  );
}
