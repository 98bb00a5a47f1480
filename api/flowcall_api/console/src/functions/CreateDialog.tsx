import { useState } from "preact/hooks";
import { api, hasStatus, url } from "../api/client";
import type { Definition } from "../api/types";
import { go, link } from "../shell/router";
import { Confirm } from "../ui/Dialog";
import { Field, TextInput } from "../ui/Form";
import { idFrom } from "../ui/idFrom";
import { Segments } from "../ui/Tabs";
import { STARTERS } from "./starters";

type StarterName = keyof typeof STARTERS;

const TITLES = Object.fromEntries(
  Object.entries(STARTERS).map(([name, { title }]) => [name, title]),
) as Record<StarterName, string>;

export function CreateDialog({ copyOf, onClose }: { copyOf?: Definition; onClose(): void }) {
  const [name, setName] = useState(copyOf ? `${copyOf.name} copy` : "");
  const [chosenId, setChosenId] = useState<string>();
  const [starter, setStarter] = useState<StarterName>("blank");
  const id = chosenId ?? idFrom(name);
  const create = async () => {
    if (!/^[\w-]{1,64}$/.test(id)) {
      throw new Error("The id must be 1 to 64 letters, digits, hyphens or underscores.");
    }
    const { title: _, ...content } = STARTERS[starter];
    const definition = { ...(copyOf ?? content), id, name: name.trim() };
    try {
      await api.put(url`v1/functions/${id}`, definition, { headers: { "if-none-match": "*" } });
    } catch (error) {
      throw hasStatus(error, 412) ? new Error(`The id ${id} is taken. Choose another.`) : error;
    }
    go(link(url`/functions/${id}`));
  };
  return (
    <Confirm
      title={copyOf ? "Duplicate the function" : "Create a function"}
      verb="Create"
      action={create}
      onClose={onClose}
    >
      <Field label="Name">
        <TextInput
          required
          autofocus
          maxLength={200}
          placeholder="Search Customer"
          value={name}
          onValue={setName}
        />
      </Field>
      <Field label="Id" hint="Flows and agents call it by this. It cannot be changed later.">
        <TextInput
          class="mono"
          required
          placeholder="search_customer"
          value={id}
          onValue={setChosenId}
        />
      </Field>
      {!copyOf && (
        <Segments label="Start from" options={TITLES} value={starter} onValue={setStarter} />
      )}
    </Confirm>
  );
}
