import { useEffect, useMemo } from "preact/hooks";
import { profileType } from "../../model/profileType";
import { type Explorer, useExplorer } from "../../state/explorer";
import { homeOf, readQuery, writeQuery } from "../../state/query";
import type { Navigate } from "../../state/url";
import { editsSearch, lensOf, readView, writeView } from "../../state/view";
import { FilePicker } from "../common/FilePicker";
import { Header } from "../common/Header";
import { Banner, Failure, Loading } from "../common/Message";
import { LensChips } from "../profile/LensMenu";
import { Comparing } from "./Comparing";
import { Exploring } from "./Exploring";
import { Overview } from "./Overview";
import type { PageProps, PageState } from "./page";
import { QueryBar } from "./QueryBar";
import { Refused } from "./Refused";
import { Tabs } from "./Tabs";
import { TenantPicker } from "./TenantPicker";
import { TimeControls } from "./TimeControls";
import { Welcome } from "./Welcome";

interface Props {
  params: URLSearchParams;
  navigate: Navigate;
  onFiles: (files: File[]) => void;
}

/** The profiles in the server's store. */
export function ExplorerPage({ params, navigate, onFiles }: Props) {
  const state = useMemo(() => ({ ...readQuery(params), ...readView(params) }), [params]);
  const explorer = useExplorer(state, lensOf(state));
  const { catalog, choice, result, outdated, refresh } = explorer;
  const warning = [result, catalog]
    .map((load) => load.state === "ready" && load.warning)
    .find(Boolean);
  const refused = catalog.state === "failed" && catalog.refused;
  const known = refused ? undefined : catalog.value;

  // Once the user acts, the page's own choices become theirs: it stops following the newest
  // service, and the URL says all that is on screen.
  const onChange = (patch: Partial<PageState>) => {
    const next = { ...state, service: choice?.service, typeId: choice?.typeId, ...patch };
    const written = new URLSearchParams([...writeQuery(next), ...writeView(next)]);
    navigate(written, {
      replace: editsSearch(state, patch) || Boolean(state.values && patch.values),
    });
  };

  const subject = state.page === "services" ? "Services" : choice?.service;
  const title = [state.details, subject, choice && profileType(choice.typeId).title, "Pyrometer"]
    .filter(Boolean)
    .join(" · ");
  useEffect(() => {
    document.title = title;
  }, [title]);

  const page = { state, onChange };
  return (
    <>
      <Header home={homeOf(state.tenant)}>
        <h1 class="visually-hidden">{title}</h1>
        {state.tenant !== undefined && <TenantPicker tenant={state.tenant} />}
        {known && <Tabs {...page} timeline={result.value?.timeline} />}
        <div class="header-tools">
          {known && <TimeControls {...page} grid={known.grid} onRefresh={refresh} />}
          {!refused && <FilePicker onFiles={onFiles}>Open a file</FilePicker>}
        </div>
      </Header>
      <main aria-busy={outdated}>
        {known && choice && <QueryBar {...page} choice={choice} catalog={known} />}
        {catalog.state === "failed" && known && (
          <Banner>{catalog.message} Showing what was last loaded, and trying again.</Banner>
        )}
        {warning && <Banner>The server warns: {warning}.</Banner>}
        <Content {...page} explorer={explorer} />
      </main>
    </>
  );
}

function Content({ explorer, ...page }: PageProps & { explorer: Explorer }) {
  const { catalog, choice, result, refresh } = explorer;
  if (catalog.state === "failed" && catalog.refused) {
    return <Refused status={catalog.refused} reason={catalog.message} onRetry={refresh} />;
  }
  if (!catalog.value || !choice) {
    if (catalog.state === "loading") return <Loading title="Looking for profiles…" />;
    if (catalog.state === "ready") return <Welcome tenant={page.state.tenant} />;
    return (
      <Failure title="The profiles cannot be listed" reason={catalog.message}>
        <p class="hint">This page keeps trying.</p>
      </Failure>
    );
  }
  if (page.state.page === "services")
    return <Overview {...page} catalog={catalog.value} choice={choice} />;
  if (page.state.page === "compare") {
    return (
      <Comparing
        {...page}
        choice={choice}
        grid={catalog.value.grid}
        result={result.state === "ready" ? result.value : undefined}
      >
        <Unready {...page} explorer={explorer} />
      </Comparing>
    );
  }
  if (result.state !== "ready" || result.value.baseline)
    return <Unready {...page} explorer={explorer} />;
  return (
    <Exploring {...page} result={result.value} stored={catalog.value.stored} onRefresh={refresh} />
  );
}

function Unready({
  explorer: { result, refresh },
  state,
  onChange,
}: PageProps & { explorer: Explorer }) {
  if (result.state !== "failed") return <Loading title="Merging profiles…" />;
  return (
    <Failure title="The query failed" reason={result.message}>
      <LensChips view={state} onChange={onChange} />
      <button type="button" class="button" onClick={refresh}>
        Try again
      </button>
    </Failure>
  );
}
