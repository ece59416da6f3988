import { useState } from "preact/hooks";
import { serverAddress } from "../../api/connect";
import { IconButton } from "../common/Icon";

const SLOW_QUERY =
  "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM n LIMIT 30000000) SELECT sum(i) FROM n";

/** The tenant comes from a link that anyone may have written, and goes into a shell. */
function shellWord(text: string): string {
  return /^[\w.-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** What a server shows to a tenant without profiles. */
export function Welcome({ tenant }: { tenant: string | undefined }) {
  const tenantFlag = tenant === undefined ? "" : ` --tenant-id ${shellWord(tenant)}`;
  const address = `--server-address ${serverAddress()}${tenantFlag}`;
  return (
    <section class="card welcome">
      <div>
        <p class="waiting" role="status">
          <span class="dot" />
          Waiting for the first profile
        </p>
        <h2>See where a program spends its time</h2>
        <p>
          Run any program under Pyrometer. Its flame graph appears here by itself, as soon as the
          first samples arrive.
        </p>
        <Command
          title="Try it on a slow query"
          text={`sudo pyrometer exec ${address} sqlite3 :memory: '${SLOW_QUERY}'`}
        />
        <Command title="Run your own program" text={`sudo pyrometer exec ${address} ./program`} />
        <Command
          title="Attach to a running process"
          text={`sudo pyrometer connect ${address} --pid PID`}
        />
        {tenant === undefined && (
          <p class="hint">
            If your uploads name a tenant, add ?tenant=NAME to this page’s address.
          </p>
        )}
      </div>
    </section>
  );
}

function Command({ title, text }: { title: string; text: string }) {
  const [copied, setCopied] = useState(false);
  const copy = () => {
    navigator.clipboard.writeText(text).then(
      () => setCopied(true),
      () => setCopied(false),
    );
  };
  return (
    <figure class="command" onMouseLeave={() => setCopied(false)}>
      <figcaption>{title}</figcaption>
      <div>
        <code>{text}</code>
        {isSecureContext && (
          <IconButton
            icon={copied ? "check" : "copy"}
            label={copied ? "Copied" : "Copy the command"}
            onClick={copy}
          />
        )}
      </div>
    </figure>
  );
}
