import { Plus, SearchX, Workflow } from "lucide-preact";
import { useState } from "preact/hooks";
import { url } from "../api/client";
import { useGet } from "../api/hooks";
import { go, link, linkHere, place } from "../shell/router";
import { may } from "../shell/session";
import { keptEdits } from "../shell/unsaved";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { SearchInput } from "../ui/Form";
import { ago, count, Time } from "../ui/format";
import { Page } from "../ui/Page";
import { Empty, Loaded } from "../ui/States";
import { CreateDialog } from "./CreateDialog";
import type { FlowSummary } from "./types";

export default function FlowsPage() {
  const list = useGet<{ flows: FlowSummary[] }>("v1/flows");
  const [creating, setCreating] = useState(false);
  const search = place.value.query.get("q") ?? "";
  const setSearch = (q: string) => go(linkHere({ q }), true);
  const create = (text: string) =>
    may("author") && (
      <Button kind="primary" icon={Plus} onClick={() => setCreating(true)}>
        {text}
      </Button>
    );
  const fits = ({ name, id, description, functions }: FlowSummary) => {
    const text = [name, id, description, ...functions].join(" ").toLowerCase();
    return search
      .toLowerCase()
      .split(" ")
      .every((word) => text.includes(word));
  };
  const show = ({ flows }: { flows: FlowSummary[] }) => {
    if (flows.length === 0) {
      return (
        <Empty icon={Workflow} title="No flows yet" action={create("Create a flow")}>
          A flow's states tell the agent what to do and which functions it may call.{" "}
          {may("author") ? "Draw one here" : "An author can draw one here"}, or publish a folder
          with <code>flowcall deploy</code>.
        </Empty>
      );
    }
    if (flows.some(fits)) return <Table flows={flows.filter(fits)} />;
    const clear = <Button onClick={() => setSearch("")}>Clear the search</Button>;
    return (
      <Empty icon={SearchX} title="No flow matches" action={clear}>
        The search looks at names, ids, descriptions and the ids of their functions.
      </Empty>
    );
  };
  const actions = (
    <>
      <SearchInput label="Search flows" value={search} onValue={setSearch} />
      {create("Create")}
    </>
  );
  return (
    <Page title="Flows" actions={actions}>
      <div class="card">
        <Loaded from={list}>{show}</Loaded>
      </div>
      {creating && <CreateDialog onClose={() => setCreating(false)} />}
    </Page>
  );
}

function Table({ flows }: { flows: FlowSummary[] }) {
  return (
    <table>
      <thead>
        <tr>
          <th>Flow</th>
          <th>Status</th>
          <th class="number wide-only">States</th>
          <th class="number wide-only">Functions</th>
          <th class="number wide-only">Saved</th>
        </tr>
      </thead>
      <tbody>
        {flows.map((one) => (
          <tr key={one.id}>
            <td>
              <div class="row wrap baseline">
                <a class="row-link strong" href={link(url`/flows/${one.id}`)}>
                  {one.name}
                </a>
                <code class="muted wide-only">{one.id}</code>
              </div>
              <p class="muted two-lines">{one.description}</p>
            </td>
            <td class="fit">
              <div class="row badges">
                <Badge tone="ok">v{one.version} live</Badge>
                {!!keptEdits(`flow.${one.id}`) && <Badge tone="warn">Unsaved edits</Badge>}
              </div>
            </td>
            <td class="number wide-only">{count(one.states)}</td>
            <td class="number wide-only">{count(one.functions.length)}</td>
            <td class="number muted wide-only">
              <Time at={one.savedAt} as={ago} />
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
