import "./styles/viewer.css";
import { mount } from "./views/common/mount";
import { SavedPage } from "./views/files/SavedPage";

mount(<SavedPage json={document.getElementById("profile")?.textContent ?? ""} />);
