import { Failure } from "../common/Message";

interface Props {
  status: 401 | 403;
  reason: string;
  onRetry: () => void;
}

/** Asking again is what makes the browser prompt for credentials. */
export function Refused({ status, reason, onRetry }: Props) {
  const isStranger = status === 401;
  return (
    <Failure
      title={isStranger ? "Sign in to see profiles" : "You may not read these profiles"}
      reason={reason}
    >
      <p class="hint">
        {isStranger
          ? "Give a user name and password, or a token as the password with any user name."
          : "Check the tenant, or restart the browser to sign in as someone else."}
      </p>
      <button type="button" class={isStranger ? "button primary" : "button"} onClick={onRetry}>
        {isStranger ? "Sign in" : "Try again"}
      </button>
    </Failure>
  );
}
