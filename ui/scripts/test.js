// Runs every *.test.ts under src/ with Node's test runner, which cannot read TypeScript itself.
import { build } from "esbuild";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const absWorkingDir = fileURLToPath(new URL("..", import.meta.url));
const outdir = mkdtempSync(join(tmpdir(), "pyrometer-ui-"));
try {
  const { metafile } = await build({
    absWorkingDir,
    entryPoints: ["src/**/*.test.ts"],
    outdir,
    outExtension: { ".js": ".mjs" },
    bundle: true,
    platform: "node",
    format: "esm",
    sourcemap: "inline",
    metafile: true,
  });
  const args = ["--enable-source-maps", "--test", ...Object.keys(metafile.outputs)];
  const { status } = spawnSync(process.execPath, args, { cwd: absWorkingDir, stdio: "inherit" });
  process.exitCode = status ?? 1;
} finally {
  rmSync(outdir, { recursive: true });
}
