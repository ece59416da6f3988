import { useState } from "preact/hooks";
import { serverAddress } from "../../api/connect";
import { snippetsFor } from "../../model/snippets";
import { IconButton } from "../common/Icon";
import { Segments } from "../common/Segments";

/** What a server shows to a tenant without profiles. */
export function Welcome({ tenant }: { tenant: string | undefined }) {
  const snippets = snippetsFor(serverAddress(), tenant);
  const [language, setLanguage] = useState("Native");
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
          first samples arrive. Or drop a profile here, in any format.
        </p>
        <Segments
          label="Language"
          value={language}
          titles={Object.fromEntries(Object.keys(snippets).map((name) => [name, name]))}
          onChange={setLanguage}
        />
        {snippets[language]?.map(([title, text]) => (
          <Command key={text} title={title} text={text} />
        ))}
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
