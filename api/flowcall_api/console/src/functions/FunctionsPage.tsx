import { SquareFunction } from "lucide-preact";
import type { FunctionSummary } from "../api/types";
import { ListPage } from "../documents/ListPage";
import { CreateDialog } from "./CreateDialog";
import { Standing } from "./Standing";

const eventsOf = (one: FunctionSummary) => one.emittedEvents ?? [];

export default function FunctionsPage() {
  return (
    <ListPage<FunctionSummary>
      kind="function"
      icon={SquareFunction}
      about="A function is JavaScript that an agent can call."
      searched={{ title: "events", of: eventsOf }}
      columns={[
        {
          title: "Events",
          of: (one) => <code class="muted two-lines">{eventsOf(one).join(", ")}</code>,
        },
      ]}
      status={(one) => <Standing of={one} />}
      Create={CreateDialog}
    />
  );
}
