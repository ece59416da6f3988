import { useMemo } from "preact/hooks";
import { parseProfileFile, type ProfileFile } from "../api/embedded";
import { ROOT } from "../model/tree";
import { formatValue } from "../model/units";
import { type Load, messageOf } from "../state/load";
import { useUrlParams } from "../state/url";
import { editsSearch, readView, type View, writeView } from "../state/view";
import { Header } from "./common/Header";
import { Failure, Message } from "./common/Message";
import { ProfilePanel } from "./profile/ProfilePanel";

/** The page of an HTML file, which carries its profile as `json`. */
export function FilePage({ json }: { json: string }) {
  const file = useMemo(() => open(json), [json]);
  return (
    <>
      <Header>{file.value && <Summary file={file.value} />}</Header>
      <main>
        {file.state === "failed" && (
          <Failure title="This file’s profile cannot be read" reason={file.message} />
        )}
        {file.value && <Content file={file.value} />}
      </main>
    </>
  );
}

function open(json: string): Load<ProfileFile> {
  try {
    return { state: "ready", value: parseProfileFile(json) };
  } catch (error) {
    return { state: "failed", message: messageOf(error) };
  }
}

function Summary({ file: { title, sampleType, durationNanos, profile } }: { file: ProfileFile }) {
  return (
    <div class="file-summary">
      <h1 title={title}>{title}</h1>
      <dl class="figures">
        <div>
          <dt>{sampleType || "Total"}</dt>
          <dd>{formatValue(profile.tree.total[ROOT]!, profile.unit)}</dd>
        </div>
        {durationNanos > 0 && (
          <div>
            <dt>over</dt>
            <dd>{formatValue(durationNanos, "nanoseconds")}</dd>
          </div>
        )}
      </dl>
    </div>
  );
}

function Content({ file: { profile } }: { file: ProfileFile }) {
  // The fragment is the one part of a file's URL that every browser lets a page change.
  const [params, navigate] = useUrlParams("hash");
  const view = readView(params);
  const change = (patch: Partial<View>) =>
    navigate(writeView({ ...view, ...patch }), { replace: editsSearch(view, patch) });
  if (profile.tree.total[ROOT] === 0) {
    return (
      <Message icon="info" title="This profile has no samples">
        <p>The program may have ended before the first sample, or only waited.</p>
      </Message>
    );
  }
  return <ProfilePanel profile={profile} view={view} onChange={change} />;
}
