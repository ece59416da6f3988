import { barsInterval } from "../../model/time";
import type { Timeline } from "../../model/timeline";
import { occupied } from "../../model/trend";
import { type Page, PAGES } from "../../state/query";
import type { PageProps, PageState } from "./page";

const TITLES: Record<Page, string> = {
  services: "Services",
  explore: "Explore",
  compare: "Compare",
};

/** A comparison starts from the two halves of what the range holds. */
function halves({ filters, range }: PageState, timeline: Timeline | undefined): Partial<PageState> {
  const [first, end] = occupied(timeline?.values ?? []);
  if (!timeline || end - first < 2) return { baseline: { filters, range } };
  const middle = (first + end) >> 1;
  return {
    baseline: { filters, range: barsInterval(timeline.grid, first, middle - 1) },
    range: barsInterval(timeline.grid, middle, end - 1),
  };
}

export function Tabs({
  state,
  onChange,
  timeline,
}: PageProps & { timeline: Timeline | undefined }) {
  const go = (page: Page) => {
    const starts = page === "compare" && state.page !== page;
    onChange({
      page,
      details: "",
      values: "",
      ...(starts && halves(state, state.page === "explore" ? timeline : undefined)),
    });
  };
  return (
    <nav class="tabs" aria-label="Pages">
      {PAGES.map((page) => (
        <button
          key={page}
          type="button"
          aria-current={page === state.page && "page"}
          onClick={() => go(page)}
        >
          {TITLES[page]}
        </button>
      ))}
    </nav>
  );
}
