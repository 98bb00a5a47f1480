import { useState } from "preact/hooks";
import { api, hasStatus, url } from "../api/client";
import { go, link } from "../shell/router";
import { Confirm } from "../ui/Dialog";
import { Field, TextInput } from "../ui/Form";
import { idFrom } from "../ui/idFrom";
import { asText } from "./paths";
import type { Flow } from "./types";

const BLANK = {
  start: "greeting",
  states: { greeting: { thought: "Greet the caller and find out what they need." } },
};

export function CreateDialog({ copyOf, onClose }: { copyOf?: Flow; onClose(): void }) {
  const [name, setName] = useState(copyOf ? `${asText(copyOf.name)} copy` : "");
  const [chosenId, setChosenId] = useState<string>();
  const id = chosenId ?? idFrom(name);
  const create = async () => {
    if (!/^[\w-]{1,64}$/.test(id)) {
      throw new Error("The id must be 1 to 64 letters, digits, hyphens or underscores.");
    }
    const naming = { id, name: name.trim() };
    const flow = { ...naming, ...(copyOf ?? BLANK), ...naming };
    try {
      await api.put(url`v1/flows/${id}`, flow, { headers: { "if-none-match": "*" } });
    } catch (error) {
      throw hasStatus(error, 412) ? new Error(`The id ${id} is taken. Choose another.`) : error;
    }
    go(link(url`/flows/${id}`, copyOf ? {} : { topic: "main", state: BLANK.start }));
  };
  return (
    <Confirm
      title={copyOf ? "Duplicate the flow" : "Create a flow"}
      verb="Create"
      action={create}
      onClose={onClose}
    >
      <Field label="Name">
        <TextInput
          required
          autofocus
          maxLength={200}
          placeholder="Billing"
          value={name}
          onValue={setName}
        />
      </Field>
      <Field label="Id" hint="A conversation is started with this. It cannot be changed later.">
        <TextInput class="mono" required placeholder="billing" value={id} onValue={setChosenId} />
      </Field>
      {copyOf && <p class="muted">The copy has your unsaved edits, and no static parameters.</p>}
    </Confirm>
  );
}
