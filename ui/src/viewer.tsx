import "./styles/viewer.css";
import { mount } from "./views/common/mount";
import { FilePage } from "./views/FilePage";

mount(<FilePage json={document.getElementById("profile")?.textContent ?? ""} />);
