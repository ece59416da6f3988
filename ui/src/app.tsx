import "./styles/app.css";
import { App } from "./views/App";
import { mount } from "./views/common/mount";

mount(<App />);
