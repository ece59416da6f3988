import { useEffect, useMemo } from "preact/hooks";
import { profileType } from "../../model/profileType";
import { ROOT } from "../../model/tree";
import { type Explorer, useExplorer } from "../../state/explorer";
import { homeOf, type Query, readQuery, writeQuery } from "../../state/query";
import { useUrlParams } from "../../state/url";
import { editsSearch, readView, type View, writeView } from "../../state/view";
import { Header } from "../common/Header";
import { Icon } from "../common/Icon";
import { Failure, Loading, Note } from "../common/Message";
import { ProfilePanel } from "../profile/ProfilePanel";
import { EmptyRange } from "./EmptyRange";
import { QueryBar } from "./QueryBar";
import { Refused } from "./Refused";
import { TenantPicker } from "./TenantPicker";
import { TimelineCard } from "./TimelineCard";
import { Welcome } from "./Welcome";

type PageState = Query & View;

/** The server's page. */
export function ExplorerPage() {
  const [params, navigate] = useUrlParams("search");
  const state = useMemo(() => ({ ...readQuery(params), ...readView(params) }), [params]);
  const explorer = useExplorer(state);
  const { catalog, choice, result, outdated, refresh } = explorer;
  const warning = [result, catalog]
    .map((load) => load.state === "ready" && load.warning)
    .find(Boolean);
  const refused = catalog.state === "failed" && catalog.refused;

  // Once the user acts, the page's own choices become theirs: it stops following the newest
  // service, and the URL says all that is on screen.
  const change = (patch: Partial<PageState>) => {
    const next = { ...state, service: choice?.service, typeId: choice?.typeId, ...patch };
    const written = new URLSearchParams([...writeQuery(next), ...writeView(next)]);
    navigate(written, { replace: editsSearch(state, patch) });
  };

  useEffect(() => {
    const subject = choice ? [choice.service, profileType(choice.typeId).title] : [];
    document.title = [...subject, "Pyrometer"].join(" · ");
  }, [choice]);

  return (
    <>
      <Header home={homeOf(state.tenant)}>
        {state.tenant !== undefined && <TenantPicker tenant={state.tenant} />}
        {catalog.value && choice && !refused && (
          <QueryBar
            query={state}
            choice={choice}
            catalog={catalog.value}
            onChange={change}
            onRefresh={refresh}
          />
        )}
      </Header>
      <main aria-busy={outdated}>
        {catalog.state === "failed" && catalog.value && !refused && (
          <p class="banner" role="alert">
            <Icon name="warning" />
            {catalog.message} Showing what was last loaded, and trying again.
          </p>
        )}
        {warning && (
          <p class="banner" role="alert">
            <Icon name="warning" />
            The server warns: {warning}.
          </p>
        )}
        <Content explorer={explorer} state={state} onChange={change} />
      </main>
    </>
  );
}

interface ContentProps {
  explorer: Explorer;
  state: PageState;
  onChange: (change: Partial<PageState>) => void;
}

function Content({ explorer: { catalog, result, refresh }, state, onChange }: ContentProps) {
  if (catalog.state === "failed" && catalog.refused) {
    return <Refused status={catalog.refused} reason={catalog.message} onRetry={refresh} />;
  }
  if (!catalog.value) {
    if (catalog.state === "loading") return <Loading title="Looking for profiles…" />;
    if (catalog.state === "ready") return <Welcome tenant={state.tenant} />;
    return (
      <Failure title="The profiles cannot be listed" reason={catalog.message}>
        <p class="hint">This page keeps trying.</p>
      </Failure>
    );
  }
  if (result.state === "loading") return <Loading title="Merging profiles…" />;
  if (result.state === "failed") {
    return (
      <Failure title="The query failed" reason={result.message}>
        <button type="button" class="button" onClick={refresh}>
          Try again
        </button>
      </Failure>
    );
  }

  const { profile, timeline } = result.value;
  if (profile.tree.total[ROOT] === 0) {
    return (
      <EmptyRange
        result={result.value}
        stored={catalog.value.stored}
        filtered={state.filters.length > 0}
        onChange={onChange}
      />
    );
  }
  return (
    <>
      <TimelineCard
        timeline={timeline}
        total={profile.tree.total[ROOT]!}
        onSelect={(range) => onChange({ range })}
      />
      <ProfilePanel profile={profile} view={state} onChange={onChange}>
        {profile.averaged && (
          <Note>
            Each of these profiles is a snapshot, so amounts are averaged over time and summed over
            instances.
          </Note>
        )}
      </ProfilePanel>
    </>
  );
}
