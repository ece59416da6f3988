import { useState } from "preact/hooks";
import { homeOf } from "../../state/query";
import { Icon } from "../common/Icon";
import { Popover } from "../common/Popover";

/** Loads the page afresh, as nothing that it holds of one tenant means anything for another. */
export function TenantPicker({ tenant }: { tenant: string }) {
  const [text, setText] = useState(tenant);
  const submit = (event: Event) => {
    event.preventDefault();
    location.assign(homeOf(text.trim()));
  };
  const button = (
    <>
      <span class="caption">Tenant</span> <span class="select-value">{tenant}</span>
      <Icon name="chevronDown" />
    </>
  );
  return (
    <Popover label="Choose a tenant" button={button}>
      {() => (
        <form class="menu-form" onSubmit={submit}>
          <label class="field">
            Tenant
            <input
              type="text"
              value={text}
              spellcheck={false}
              onInput={(event) => setText(event.currentTarget.value)}
            />
          </label>
          <button type="submit" class="button primary">
            Open
          </button>
        </form>
      )}
    </Popover>
  );
}
