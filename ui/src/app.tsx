import "./styles/app.css";
import { mount } from "./views/common/mount";
import { ExplorerPage } from "./views/explorer/ExplorerPage";

mount(<ExplorerPage />);
