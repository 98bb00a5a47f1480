import {
  CircleAlert,
  CircleCheck,
  Info,
  LoaderCircle,
  type LucideIcon,
  TriangleAlert,
} from "lucide-preact";
import type { ComponentChildren } from "preact";
import type { Loading } from "../api/hooks";
import type { Tone } from "./Badge";
import { Button } from "./Button";

const ICONS = { ok: CircleCheck, warn: TriangleAlert, bad: CircleAlert, accent: Info, plain: Info };

interface WithAction {
  action?: ComponentChildren;
  children: ComponentChildren;
}

export function Note({ tone = "plain", action, children }: WithAction & { tone?: Tone }) {
  const Icon = ICONS[tone];
  return (
    <div class={`note ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      <Icon />
      <div class="grow">{children}</div>
      {action}
    </div>
  );
}

export function ErrorNote({ error, retry }: { error?: Error; retry?(): void }) {
  if (!error) return null;
  return (
    <Note
      tone="bad"
      action={
        retry && (
          <Button small onClick={retry}>
            Try again
          </Button>
        )
      }
    >
      {error.message}
    </Note>
  );
}

/** The children say what to do next. */
export function Empty(props: WithAction & { icon: LucideIcon; title: string }) {
  return (
    <div class="empty">
      <props.icon />
      <h2>{props.title}</h2>
      <p>{props.children}</p>
      {props.action}
    </div>
  );
}

export function Failed({ error, retry }: { error: Error; retry(): void }) {
  return (
    <div role="alert">
      <Empty
        icon={CircleAlert}
        title="That did not load"
        action={<Button onClick={retry}>Try again</Button>}
      >
        {error.message}
      </Empty>
    </div>
  );
}

export function Spinner() {
  return (
    <div class="loading" role="status">
      <LoaderCircle class="spin" /> Loading…
    </div>
  );
}

/** A spinner, then the data or the error. A refresh that fails leaves the data in sight. */
export function Loaded<T>({
  from,
  children,
}: {
  from: Loading<T>;
  children(data: T): ComponentChildren;
}) {
  if (from.data === undefined) {
    return from.error ? <Failed error={from.error} retry={from.reload} /> : <Spinner />;
  }
  return (
    <>
      <ErrorNote error={from.error} retry={from.reload} />
      {children(from.data)}
    </>
  );
}

interface MoreProps {
  from: { hasMore: boolean; busy: boolean; error?: Error; run(): void };
  children: string;
}

/** The foot of a list that `useMorePages` extends. */
export function More({ from, children }: MoreProps) {
  if (!from.hasMore) return null;
  return (
    <div class="more stack tight">
      <ErrorNote error={from.error} />
      <Button busy={from.busy} onClick={() => from.run()}>
        {children}
      </Button>
    </div>
  );
}
