import { distinctTitle } from "../../model/profileType";
import type { Catalog } from "../../state/catalog";
import { type Choice, typesOf } from "../../state/explorer";
import { NO_PLACE } from "../../state/view";
import { Chip } from "../common/Chip";
import { Select } from "../common/Select";
import { Filters } from "./Filters";
import type { PageProps } from "./page";

export function QueryBar({
  state,
  onChange,
  choice,
  catalog,
}: PageProps & { choice: Choice; catalog: Catalog }) {
  const { services, grid } = catalog;
  const { page, filters, id, baseline } = state;
  const types = typesOf(services, page === "services" ? "" : choice.service);

  // Filters and places in the graph mean nothing to another service.
  const changeService = (service: string) => {
    const typeId = services.get(service)?.includes(choice.typeId) ? choice.typeId : undefined;
    onChange({
      ...NO_PLACE,
      service,
      typeId,
      filters: [],
      baseline: { ...baseline, filters: [] },
      values: "",
    });
  };
  return (
    <div class="query" role="search" aria-label="Query">
      {page !== "services" && (
        <Select
          label="Service"
          caption="Service"
          value={choice.service}
          options={[...services.keys()]}
          titleOf={(service) => service || "All"}
          onChange={changeService}
        />
      )}
      <Select
        label="Profile type"
        caption="Type"
        value={choice.typeId}
        options={types}
        titleOf={(type) => distinctTitle(type, types)}
        onChange={(typeId) => onChange({ typeId })}
      />
      {id && (
        <Chip
          label={`id ${id}`}
          onRemove={() => onChange({ id: "", service: choice.service || undefined })}
        >
          {id.length > 16 ? "Trace" : "Span"} <b>{id}</b>
        </Chip>
      )}
      {page !== "compare" && (
        <Filters
          label="Filter"
          side={{ ...choice, ...(page === "services" && { matchers: filters }), interval: grid }}
          filters={filters}
          onChange={(changed) => onChange({ filters: changed })}
          onId={(to) =>
            onChange({ ...NO_PLACE, page: "explore", id: to, service: "", filters: [] })
          }
        />
      )}
    </div>
  );
}
