import { render } from "preact";
import "./styles/base.css";

render(<h1>Pyrometer</h1>, document.getElementById("app") ?? document.body);
