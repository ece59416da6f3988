import type { ComponentChildren } from "preact";
import type { Matcher } from "../../model/selector";
import type { ChangeView, View } from "../../state/view";
import { Findings } from "./Findings";
import { FunctionPage } from "./FunctionPage";
import { ProfilePanel } from "./ProfilePanel";
import { type Loaded, useShown } from "./shown";

interface Props {
  loaded: Loaded;
  view: View;
  onChange: ChangeView;
  onFilter?: (matcher: Matcher) => void;
  /** What goes above the profile, or below a function's name. */
  children?: ComponentChildren;
}

/** A profile or a comparison, whether from the server or from files. */
export function Analysis({ loaded, view, onChange, onFilter, children }: Props) {
  const shown = useShown(loaded, view.measure);
  if (view.details) {
    return (
      <FunctionPage shown={shown} name={view.details} onChange={onChange}>
        {children}
      </FunctionPage>
    );
  }
  return (
    <>
      {children}
      {shown.comparison && <Findings source={shown.source} {...{ view, onChange, onFilter }} />}
      <ProfilePanel shown={shown} view={view} onChange={onChange} />
    </>
  );
}
