import { useCallback } from "preact/hooks";
import type { Call } from "../../api/connect";
import { fetchTimelines } from "../../api/timeline";
import { defaultType, profileType } from "../../model/profileType";
import { nameTest } from "../../model/search";
import { SERVICE_LABEL } from "../../model/selector";
import { formatLevel, levelsOf } from "../../model/timeline";
import { meanOf, occupied, sumOf, trendOf } from "../../model/trend";
import { formatChange, formatShare } from "../../model/units";
import type { Catalog } from "../../state/catalog";
import type { Choice } from "../../state/explorer";
import { useLoad } from "../../state/load";
import type { Query } from "../../state/query";
import { useStable } from "../../state/stable";
import { NO_PLACE } from "../../state/view";
import { Icon } from "../common/Icon";
import { Failure, Loading } from "../common/Message";
import { Sparkline } from "../common/Sparkline";
import type { PageProps } from "./page";

/** Below this, a trend is not worth a colour. */
const NOTABLE = 0.1;

/** Every service, with its cost over time. */
export function Overview({
  state,
  onChange,
  catalog,
  choice,
}: PageProps & { catalog: Catalog; choice: Choice }) {
  const selection = useStable({ typeId: choice.typeId, matchers: state.filters });
  const grid = useStable(catalog.grid);
  const [load] = useLoad(
    useCallback(
      async (call: Call) => {
        const timelines = await fetchTimelines(call, selection, grid, { by: SERVICE_LABEL });
        return { type: profileType(selection.typeId), grid, timelines };
      },
      [selection, grid],
    ),
  );
  if (load.state === "loading") return <Loading title="Adding up the services…" />;
  if (load.state === "failed") return <Failure title="The query failed" reason={load.message} />;

  const { type, timelines } = load.value;
  const rows = [...catalog.services.keys()].map((name) => {
    const timeline = { ...load.value, values: timelines.get(name) ?? [], averaged: type.averaged };
    const levels = levelsOf(timeline);
    const sum = sumOf(timeline.values);
    const mean = meanOf(levels);
    return { name, levels, sum, mean, level: formatLevel(timeline, mean), trend: trendOf(levels) };
  });
  const whole = sumOf(rows.map(({ sum }) => sum));
  // The time before the first profile of any service says nothing.
  const first = Math.min(
    ...rows.filter(({ sum }) => sum > 0).map(({ levels }) => occupied(levels)[0]),
  );
  if (state.order !== "name") rows.sort((a, b) => b.mean - a.mean);
  if (state.order === "change") rows.sort((a, b) => (b.trend ?? -2) - (a.trend ?? -2));
  const test = nameTest(state.values);
  const found = rows.filter(({ name }) => test(name));

  const open = (service: string) => {
    const types = catalog.services.get(service) ?? [];
    const typeId = types.includes(type.id) ? type.id : defaultType(types);
    onChange({ ...NO_PLACE, page: "explore", service, typeId, values: "" });
  };
  const heading = (order: Query["order"], title: string, hint?: string) => (
    <th
      scope="col"
      aria-sort={
        state.order === order ? (order === "name" ? "ascending" : "descending") : undefined
      }
    >
      <button type="button" title={hint} onClick={() => onChange({ order })}>
        {title}
        {state.order === order && <Icon name={order === "name" ? "up" : "down"} />}
      </button>
    </th>
  );
  return (
    <section class="card overview" aria-label="Overview">
      <label class="search">
        <Icon name="search" />
        <input
          type="search"
          aria-label="Search by name"
          placeholder="Search services"
          value={state.values}
          onInput={(event) => onChange({ values: event.currentTarget.value })}
        />
      </label>
      <table aria-label="Costs">
        <thead>
          <tr>
            {heading("name", "Name")}
            <th scope="col">{type.title} over time</th>
            {heading("cost", "Cost", "On average, while it ran")}
            <th scope="col" title="Of all services, over the whole range">
              Share
            </th>
            {heading("change", "Change", "The later half of its profiles against the earlier")}
          </tr>
        </thead>
        <tbody>
          {found.map(({ name, levels, sum, level, trend = 0 }) => (
            <tr key={name} onClick={() => open(name)}>
              <th scope="row">
                <button type="button">{name}</button>
              </th>
              <td>
                {sum > 0 ? (
                  <Sparkline values={levels.slice(first)} />
                ) : (
                  <span class="hint">No samples here</span>
                )}
              </td>
              <td>{sum > 0 && level}</td>
              <td class="hint">{sum > 0 && formatShare(sum, whole)}</td>
              <td>
                {trend !== 0 && (
                  <span
                    class={trend > NOTABLE ? "tag new" : trend < -NOTABLE ? "tag removed" : "tag"}
                  >
                    {formatChange(trend)}
                  </span>
                )}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {found.length === 0 && <p class="pending hint">No service matches “{state.values}”.</p>}
    </section>
  );
}
