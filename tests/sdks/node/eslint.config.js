// The linter is the one that the UI installs.
const js = require("../../../ui/node_modules/@eslint/js");

const globals = { console: "readonly", process: "readonly", setTimeout: "readonly" };

module.exports = [js.configs.recommended, { languageOptions: { sourceType: "commonjs", globals } }];
