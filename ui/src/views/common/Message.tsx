import type { ComponentChildren } from "preact";
import { Icon, type IconName } from "./Icon";

interface Props {
  title: string;
  children?: ComponentChildren;
}

/** Fills the place of what cannot be shown, and says why. */
export function Message({ icon, title, children }: Props & { icon: IconName }) {
  return (
    <section class="card message" role="status">
      <span class="message-icon">
        <Icon name={icon} />
      </span>
      <h2>{title}</h2>
      {children}
    </section>
  );
}

export function Failure({ title, reason, children }: Props & { reason: string }) {
  return (
    <section class="card message failure" role="alert">
      <span class="message-icon">
        <Icon name="warning" />
      </span>
      <h2>{title}</h2>
      <p>{reason}</p>
      {children}
    </section>
  );
}

export function Loading({ title }: Props) {
  return (
    <section class="card message loading" role="status">
      <span class="spinner" />
      <p>{title}</p>
    </section>
  );
}

/** One line about what is shown. */
export function Note({ children }: { children: ComponentChildren }) {
  return (
    <p class="note" role="note">
      <Icon name="info" />
      <span>{children}</span>
    </p>
  );
}
