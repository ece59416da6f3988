/** What the server holds at one moment, by service name. */
export interface Activity {
  all: readonly string[];
  /** Those that uploaded shortly before the newest profile, or with it. */
  recent: readonly string[];
  /** Those that the newest profile is from. */
  newest: readonly string[];
}

export interface Followed {
  service: string | undefined;
  known: readonly string[];
}

/**
 * The service to show until the user picks one: the most recently active. Services that run side
 * by side take turns at that, so the choice changes only for a newcomer or when its own goes quiet.
 */
export function follow({ all, recent, newest }: Activity, before?: Followed): Followed {
  const newcomers = before ? all.filter((name) => !before.known.includes(name)) : [];
  const candidates = [
    ...newest.filter((name) => newcomers.includes(name)),
    ...recent.filter((name) => newcomers.includes(name)),
    ...recent.filter((name) => name === before?.service),
    ...newest,
    ...recent,
    ...all.filter((name) => name === before?.service),
    ...all,
  ];
  return { service: candidates.find((name) => all.includes(name)), known: all };
}
