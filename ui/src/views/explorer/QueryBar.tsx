import { distinctTitle } from "../../model/profileType";
import { widen } from "../../model/time";
import type { Catalog } from "../../state/catalog";
import type { Choice } from "../../state/explorer";
import type { Query } from "../../state/query";
import type { View } from "../../state/view";
import { IconButton } from "../common/Icon";
import { Select } from "../common/Select";
import { LabelFilter } from "./LabelFilter";
import { RangePicker } from "./RangePicker";

interface Props {
  query: Query;
  choice: Choice;
  catalog: Catalog;
  onChange: (change: Partial<Query & View>) => void;
  onRefresh: () => void;
}

export function QueryBar({ query, choice, catalog, onChange, onRefresh }: Props) {
  const { services, grid } = catalog;
  const { range, filters, live } = query;
  const types = services.get(choice.service) ?? [];

  // Filters and places in the graph mean nothing to another service.
  const changeService = (service: string) => {
    const typeId = services.get(service)?.includes(choice.typeId) ? choice.typeId : undefined;
    onChange({ service, typeId, filters: [], zoom: "", picked: "" });
  };
  return (
    <>
      <div class="query">
        <Select
          label="Service"
          caption="Service"
          value={choice.service}
          options={[...services.keys()]}
          onChange={changeService}
        />
        <Select
          label="Profile type"
          caption="Type"
          value={choice.typeId}
          options={types}
          titleOf={(id) => distinctTitle(id, types)}
          onChange={(typeId) => onChange({ typeId })}
        />
        <LabelFilter
          scope={{ selection: choice, interval: grid }}
          filters={filters}
          onChange={(changed) => onChange({ filters: changed })}
        />
      </div>
      <div class="time-controls">
        <RangePicker range={range} interval={grid} onChange={(to) => onChange({ range: to })} />
        <IconButton
          icon="zoomOut"
          label="Double the time range"
          onClick={() => onChange({ range: widen(range, Date.now()) })}
        />
        <IconButton icon="refresh" label="Refresh" onClick={onRefresh} />
        {"last" in range && (
          <button
            type="button"
            class="button live"
            title="Refresh every few seconds"
            aria-pressed={live}
            onClick={() => onChange({ live: !live })}
          >
            <span class="dot" />
            Live
          </button>
        )}
      </div>
    </>
  );
}
