interface Props<T extends string> {
  label: string;
  value: T;
  /** The title of each choice, in their order. */
  titles: Partial<Record<T, string>>;
  onChange: (value: T) => void;
}

/** A few buttons, of which one is pressed. */
export function Segments<T extends string>({ label, value, titles, onChange }: Props<T>) {
  return (
    <div class="segments" role="group" aria-label={label}>
      {(Object.keys(titles) as T[]).map((choice) => (
        <button
          key={choice}
          type="button"
          aria-pressed={choice === value}
          onClick={() => onChange(choice)}
        >
          {titles[choice]}
        </button>
      ))}
    </div>
  );
}
