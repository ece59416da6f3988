import { type ComponentChild, render } from "preact";
import { loadFont } from "../../render/font";
import { startTheme } from "../../state/theme";

/** Shows a page in <div id="app">. */
export function mount(page: ComponentChild): void {
  startTheme();
  const show = () => render(page, document.getElementById("app") ?? document.body);
  // A canvas keeps the font that it was drawn with, so ours has to be there first.
  loadFont().then(show, show);
}
