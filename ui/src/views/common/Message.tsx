import type { ComponentChildren } from "preact";
import type { Load } from "../../state/load";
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

/** Stands in, within a card, for what has not come. */
export function Pending({ load, title }: Props & { load: Load<unknown> }) {
  return load.state === "failed" ? (
    <p class="pending problem" role="alert">
      {load.message}
    </p>
  ) : (
    <p class="pending hint">{title}</p>
  );
}

export function Banner({ children }: { children: ComponentChildren }) {
  return (
    <p class="banner" role="alert">
      <Icon name="warning" />
      {children}
    </p>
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
