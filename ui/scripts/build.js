// Bundles the server's page and the file viewer into the folder given as the argument.
import { build } from "esbuild";
import { fileURLToPath } from "node:url";
import { resolve } from "node:path";

await build({
  absWorkingDir: fileURLToPath(new URL("..", import.meta.url)),
  entryPoints: { app: "src/app.tsx", viewer: "src/viewer.tsx", index: "src/index.html" },
  outdir: resolve(process.argv[2] ?? "../build/ui"),
  loader: { ".html": "copy", ".woff2": "binary" },
  bundle: true,
  minify: true,
  target: ["es2022", "chrome111", "firefox113", "safari16.4"],
  logLevel: "warning",
});
