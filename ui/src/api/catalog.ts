// What the server holds: its span of time, services, profile types and labels.
import { equals, formatSelector, SERVICE_LABEL, TYPE_LABEL } from "../model/selector";
import type { Interval } from "../model/time";
import type { Call } from "./connect";
import { list, number, object, text } from "./json";
import { QUERIER, rangeFields, type Selection } from "./querier";

/** From the oldest profile to the newest; nothing if there is none. */
export async function fetchStoredInterval(call: Call): Promise<Interval | undefined> {
  const reply = await call(`${QUERIER}/GetProfileStats`, {});
  if (reply.dataIngested !== true) return undefined;
  const from = Math.max(number(reply.oldestProfileTime), 1);
  return { from, until: Math.max(number(reply.newestProfileTime), from) + 1 };
}

/** The ids of each service's profile types, with the services in order of name. */
export type Services = ReadonlyMap<string, readonly string[]>;

export async function fetchServices(call: Call, interval: Interval): Promise<Services> {
  const request = { labelNames: [SERVICE_LABEL, TYPE_LABEL], ...rangeFields(interval) };
  const reply = await call(`${QUERIER}/Series`, request);
  const services = new Map<string, string[]>();
  for (const series of list(reply.labelsSet, object)) {
    const labels = list(series.labels, object);
    const valueOf = (name: string) => text(labels.find((label) => label.name === name)?.value);
    const service = valueOf(SERVICE_LABEL);
    services.set(service, [...(services.get(service) ?? []), valueOf(TYPE_LABEL)].sort());
  }
  return new Map([...services].sort(([a], [b]) => a.localeCompare(b)));
}

function labelFields({ typeId, matchers }: Selection, interval: Interval) {
  const selector = formatSelector([equals(TYPE_LABEL, typeId), ...matchers]);
  return { matchers: [selector], ...rangeFields(interval) };
}

/** The labels worth filtering by: not the internal ones, nor those with a picker of their own. */
export async function fetchLabelNames(call: Call, selection: Selection, interval: Interval) {
  const reply = await call(`${QUERIER}/LabelNames`, labelFields(selection, interval));
  return list(reply.names, text).filter((name) => !name.startsWith("__") && name !== SERVICE_LABEL);
}

export async function fetchLabelValues(
  call: Call,
  selection: Selection,
  interval: Interval,
  name: string,
) {
  const reply = await call(`${QUERIER}/LabelValues`, { name, ...labelFields(selection, interval) });
  return list(reply.names, text);
}
