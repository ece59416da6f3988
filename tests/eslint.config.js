// For the Node.js programs that tests run. The linter is the one that the UI installs.
const js = require("../ui/node_modules/@eslint/js");

const names = ["Buffer", "console", "process", "setImmediate", "setInterval", "setTimeout"];
const globals = Object.fromEntries(names.map((name) => [name, "readonly"]));

module.exports = [js.configs.recommended, { languageOptions: { sourceType: "commonjs", globals } }];
