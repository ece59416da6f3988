const PATHS = {
  back: "M13 8H3M7 4L3 8l4 4",
  compare: "M2.5 5.5h10M10 3l2.5 2.5L10 8M13.5 10.5h-10M6 8l-2.5 2.5L6 13",
  download: "M8 2.5v8M4.5 7L8 10.5 11.5 7M3 13.5h10",
  file: "M4 2h5l3.5 3.5V14H4zM9 2v3.5h3.5",
  flag: "M4 14V2.5M4 3h8l-2 3 2 3H4",
  minus: "M4 8h8",
  note: "M2.5 3h11v8H7.5L5 13.5V11H2.5z",
  sliders: "M2.5 5h6M11.5 5h2M2.5 11h2M7.5 11h6M10 3.5v3M6 9.5v3",
  spike: "M2 12.5h3L8 3l3 9.5h3",
  check: "M3 8.5l3.2 3L13 4.5",
  chevronDown: "M4 6l4 4 4-4",
  chevronRight: "M6 4l4 4-4 4",
  clock: "M8 2a6 6 0 100 12A6 6 0 008 2zM8 5v3.2l2 1.3",
  close: "M4 4l8 8M12 4l-8 8",
  copy: "M6 6h7.5v7.5H6zM3.5 10h-1V2.5H10v1",
  down: "M8 3v10M4 9l4 4 4-4",
  filter: "M2.5 4h11M4.5 8h7M6.5 12h3",
  info: "M8 2a6 6 0 100 12A6 6 0 008 2zM8 7.5V11M8 5.2v.1",
  moon: "M13.5 9.5a5.8 5.8 0 11-7-7 4.9 4.9 0 007 7z",
  refresh: "M13.3 9.3A5.5 5.5 0 1112.6 5M13.2 2v3.4H9.8",
  search: "M7 2.5a4.5 4.5 0 100 9 4.5 4.5 0 000-9zM10.4 10.4l3.1 3.1",
  sun: "M8 5.2a2.8 2.8 0 100 5.6 2.8 2.8 0 000-5.6zM8 1.5v1M8 13.5v1M1.5 8h1M13.5 8h1M3.4 3.4l.7.7M11.9 11.9l.7.7M3.4 12.6l.7-.7M11.9 4.1l.7-.7",
  up: "M8 13V3M4 7l4-4 4 4",
  warning: "M8 2.3l6.2 11H1.8zM8 6.5v3M8 11.4v.1",
  zoomOut: "M7 2.5a4.5 4.5 0 100 9 4.5 4.5 0 000-9zM10.4 10.4l3.1 3.1M5 7h4",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

export function IconButton(props: { icon: IconName; label: string; onClick: () => void }) {
  const { icon, label, onClick } = props;
  return (
    <button type="button" class="button square" title={label} aria-label={label} onClick={onClick}>
      <Icon name={icon} />
    </button>
  );
}
