// What the parts of the server's page share.
import type { Query } from "../../state/query";
import type { View } from "../../state/view";

export type PageState = Query & View;
export type ChangePage = (change: Partial<PageState>) => void;

export interface PageProps {
  state: PageState;
  onChange: ChangePage;
}
