// How to send a first profile to this server, in each language.

const SLOW_QUERY =
  "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM n LIMIT 30000000) SELECT sum(i) FROM n";

/** The tenant comes from a link that anyone may have written, and goes into a shell. */
function shellWord(text: string): string {
  return /^[\w.-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

export type Snippet = [title: string, text: string];

export function snippetsFor(
  address: string,
  tenant: string | undefined,
): Record<string, Snippet[]> {
  const flags = `--server-address ${address}${tenant ? ` --tenant-id ${shellWord(tenant)}` : ""}`;
  const run = (command: string): Snippet => [
    "Run it, with no change to its code",
    `pyrometer exec ${flags} ${command}`,
  ];
  const attach: Snippet = [
    "Attach to a running process",
    `sudo pyrometer connect ${flags} --pid PID`,
  ];
  const sdk = (name: string, text: string): Snippet => [`Or from inside, with ${name}`, text];
  const url = JSON.stringify(address);
  const withTenant = (before: string, after = "") =>
    tenant ? before + JSON.stringify(tenant) + after : "";
  return {
    Native: [
      ["Try it on a slow query", `sudo pyrometer exec ${flags} sqlite3 :memory: '${SLOW_QUERY}'`],
      ["Run your own C, C++ or Rust program", `sudo pyrometer exec ${flags} ./program`],
      attach,
    ],
    Go: [
      run("./program"),
      sdk(
        "github.com/grafana/pyroscope-go",
        `pyroscope.Start(pyroscope.Config{\n  ApplicationName: "my-service",\n  ServerAddress:   ${url},\n${withTenant("  TenantID:        ", ",\n")}})`,
      ),
    ],
    Python: [
      run("python app.py"),
      sdk(
        "pyroscope-io",
        `import pyroscope\n\npyroscope.configure(application_name="my-service", server_address=${url}${withTenant(", tenant_id=")})`,
      ),
    ],
    Ruby: [run("ruby app.rb"), attach],
    PHP: [run("php-fpm --nodaemonize"), attach],
    Java: [run("java -jar app.jar"), attach],
    ".NET": [run("dotnet app.dll"), attach],
    "Node.js": [
      run("node app.js"),
      sdk(
        "@pyroscope/nodejs",
        `const Pyroscope = require("@pyroscope/nodejs");\n\nPyroscope.init({ appName: "my-service", serverAddress: ${url}${withTenant(", tenantID: ")} });\nPyroscope.start();`,
      ),
    ],
    "Whole machine": [["Every process, in every language", `sudo pyrometer ebpf ${flags}`]],
  };
}
