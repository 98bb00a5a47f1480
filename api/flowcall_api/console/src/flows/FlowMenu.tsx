import { Activity, CopyPlus, Download, Ellipsis, FileDiff, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, hasStatus, url } from "../api/client";
import { pretty } from "../api/json";
import { Diff } from "../code/Diff";
import { go, link } from "../shell/router";
import { may } from "../shell/session";
import { dropEdits } from "../shell/unsaved";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Dialog";
import { download } from "../ui/download";
import { Menu } from "../ui/Menu";
import { toast } from "../ui/Toasts";
import { CreateDialog } from "./CreateDialog";
import type { FlowEdits } from "./types";

export function FlowMenu({ id, draft }: { id: string; draft: FlowEdits }) {
  const [open, setOpen] = useState<"copy" | "review" | "delete">();
  const onClose = () => setOpen(undefined);
  const leave = () => {
    dropEdits(`flow.${id}`);
    go(link("/flows"));
  };
  const discard = () =>
    draft.discard().catch((error) => (hasStatus(error, 404) ? leave() : Promise.reject(error)));
  const remove = async () => {
    await api.delete(url`v1/flows/${id}`, { headers: { "if-match": draft.base.etag } });
    leave();
    toast(`Deleted ${id}.`);
  };
  return (
    <>
      <Menu icon={Ellipsis} label="More actions">
        {draft.dirty && (
          <Button kind="quiet" icon={FileDiff} onClick={() => setOpen("review")}>
            Review or discard edits
          </Button>
        )}
        <a class="button quiet" href={link("/jobs", { flow: id })}>
          <Activity /> See its jobs
        </a>
        <Button
          kind="quiet"
          icon={Download}
          onClick={() => download(`${id}.json`, `${pretty(draft.document)}\n`)}
        >
          Download as a file
        </Button>
        {may("author") && (
          <>
            <Button kind="quiet" icon={CopyPlus} onClick={() => setOpen("copy")}>
              Duplicate
            </Button>
            <Button kind="quiet" icon={Trash2} onClick={() => setOpen("delete")}>
              Delete
            </Button>
          </>
        )}
      </Menu>
      {open === "copy" && <CreateDialog copyOf={draft.document} onClose={onClose} />}
      {open === "review" && (
        <Confirm
          title="Unsaved edits"
          verb="Discard them"
          shape="wide"
          danger
          action={discard}
          onClose={onClose}
        >
          <Diff before={draft.base.document} after={draft.document} />
        </Confirm>
      )}
      {open === "delete" && (
        <Confirm title={`Delete ${id}?`} verb="Delete" danger action={remove} onClose={onClose}>
          <p>
            No conversation can start with it any more. Those under way go on, and its functions and
            static parameters stay.
          </p>
        </Confirm>
      )}
    </>
  );
}
