// Bundles the server's page and the file viewer into the folder given as the argument.
import { build } from "esbuild";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { join, resolve } from "node:path";

const root = fileURLToPath(new URL("..", import.meta.url));
const outdir = resolve(process.argv[2] ?? "../build/ui");

/** A bundle travels alone, in the binary or in a saved page, so it must hold these itself. */
function licencesOf(inputs) {
  const used = Object.keys(inputs).filter((path) => inputs[path].bytesInOutput);
  const packages = used.flatMap((path) => path.match(/(?<=node_modules\/)(?:@.+?\/)?[^/]+/) ?? []);
  return [...new Set(packages)].map(
    (name) => `/*! ${name}\n${readFileSync(join(root, "node_modules", name, "LICENSE"))}*/\n`,
  );
}

const { outputFiles, metafile } = await build({
  absWorkingDir: root,
  entryPoints: { app: "src/app.tsx", viewer: "src/viewer.tsx", index: "src/index.html" },
  outdir,
  loader: { ".html": "copy", ".woff2": "binary" },
  bundle: true,
  minify: true,
  target: ["es2022", "chrome111", "firefox113", "safari16.4"],
  logLevel: "warning",
  metafile: true,
  write: false,
});

mkdirSync(outdir, { recursive: true });
for (const [output, { inputs }] of Object.entries(metafile.outputs)) {
  const { path, text } = outputFiles.find((file) => file.path === resolve(root, output));
  writeFileSync(path, [text, ...licencesOf(inputs)].join(""));
}
