import { Plus, SearchX, SquareFunction } from "lucide-preact";
import { useState } from "preact/hooks";
import { url } from "../api/client";
import { useGet } from "../api/hooks";
import type { FunctionSummary } from "../api/types";
import { go, link, linkHere, place } from "../shell/router";
import { may } from "../shell/session";
import { keptEdits } from "../shell/unsaved";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { SearchInput } from "../ui/Form";
import { ago, Time } from "../ui/format";
import { Page } from "../ui/Page";
import { Empty, Loaded } from "../ui/States";
import { CreateDialog } from "./CreateDialog";
import { Standing } from "./Standing";

function fits(one: FunctionSummary, search: string) {
  const text = [one.name, one.id, one.description, ...(one.emittedEvents ?? [])]
    .join(" ")
    .toLowerCase();
  return search
    .toLowerCase()
    .split(" ")
    .every((word) => text.includes(word));
}

export default function FunctionsPage() {
  const list = useGet<{ functions: FunctionSummary[] }>("v1/functions");
  const [creating, setCreating] = useState(false);
  const search = place.value.query.get("q") ?? "";
  const setSearch = (q: string) => go(linkHere({ q }), true);
  const create = (text: string) =>
    may("author") && (
      <Button kind="primary" icon={Plus} onClick={() => setCreating(true)}>
        {text}
      </Button>
    );
  const show = ({ functions }: { functions: FunctionSummary[] }) => {
    if (functions.length === 0) {
      return (
        <Empty icon={SquareFunction} title="No functions yet" action={create("Create a function")}>
          A function is JavaScript that an agent can call.{" "}
          {may("author") ? "Write one here" : "An author can write one here"}, or publish a folder
          with <code>flowcall deploy</code>.
        </Empty>
      );
    }
    const found = functions.filter((one) => fits(one, search));
    if (found.length > 0) return <Table functions={found} />;
    return (
      <Empty
        icon={SearchX}
        title="No function matches"
        action={<Button onClick={() => setSearch("")}>Clear the search</Button>}
      >
        The search looks at names, ids, descriptions and events.
      </Empty>
    );
  };
  const actions = (
    <>
      <SearchInput label="Search functions" value={search} onValue={setSearch} />
      {create("Create")}
    </>
  );
  return (
    <Page title="Functions" actions={actions}>
      <div class="card">
        <Loaded from={list}>{show}</Loaded>
      </div>
      {creating && <CreateDialog onClose={() => setCreating(false)} />}
    </Page>
  );
}

function Table({ functions }: { functions: FunctionSummary[] }) {
  return (
    <table>
      <thead>
        <tr>
          <th>Function</th>
          <th class="wide-only">Events</th>
          <th>Status</th>
          <th class="number wide-only">Saved</th>
        </tr>
      </thead>
      <tbody>
        {functions.map((one) => (
          <tr key={one.id}>
            <td>
              <div class="row wrap baseline">
                <a class="row-link strong" href={link(url`/functions/${one.id}`)}>
                  {one.name}
                </a>
                <code class="muted wide-only">{one.id}</code>
              </div>
              <p class="muted two-lines">{one.description}</p>
            </td>
            <td class="muted wide-only">
              <code class="two-lines">{one.emittedEvents?.join(", ")}</code>
            </td>
            <td class="fit">
              <div class="row badges">
                <Standing of={one} />
                {!!keptEdits(`function.${one.id}`) && <Badge tone="warn">Unsaved edits</Badge>}
              </div>
            </td>
            <td class="number muted wide-only">
              <Time at={one.savedAt} as={ago} />
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
