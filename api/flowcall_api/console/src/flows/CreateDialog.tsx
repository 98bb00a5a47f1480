import { NamingDialog } from "../documents/NamingDialog";
import { asText } from "./paths";
import type { Flow } from "./types";

const BLANK = {
  start: "greeting",
  states: { greeting: { thought: "Greet the caller and find out what they need." } },
};

export function CreateDialog({ copyOf, onClose }: { copyOf?: Flow; onClose(): void }) {
  return (
    <NamingDialog
      kind="flow"
      content={copyOf ?? BLANK}
      copyOf={copyOf && asText(copyOf.name)}
      example="Billing"
      idHint="A conversation is started with this."
      opensAt={copyOf ? {} : { topic: "main", state: BLANK.start }}
      onClose={onClose}
    >
      {copyOf && <p class="muted">The copy has your unsaved edits, and no static parameters.</p>}
    </NamingDialog>
  );
}
