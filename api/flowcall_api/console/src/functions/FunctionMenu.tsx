import {
  Activity,
  Ban,
  CirclePlay,
  CopyPlus,
  Download,
  Ellipsis,
  Trash2,
  Undo2,
} from "lucide-preact";
import { useState } from "preact/hooks";
import { api, url } from "../api/client";
import { pretty } from "../api/json";
import type { FunctionDraft } from "../api/types";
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
import type { FunctionEdits } from "./Editor";

export interface FunctionProps {
  stored: FunctionDraft;
  draft: FunctionEdits;
  /** Reads again what is published. It leaves the edits alone. */
  refresh(): Promise<unknown>;
}

export function FunctionMenu({ stored, draft, refresh }: FunctionProps) {
  const { id, disabled } = stored;
  const [open, setOpen] = useState<"switch" | "copy" | "discard" | "delete">();
  const onClose = () => setOpen(undefined);
  const verb = disabled ? "Enable" : "Disable";
  const flip = async () => {
    await api.post(url`v1/functions/${id}/${verb.toLowerCase()}`);
    await refresh();
    toast(`${verb}d ${id}.`);
  };
  const remove = async () => {
    await api.delete(url`v1/functions/${id}`, { headers: { "if-match": draft.base.etag } });
    dropEdits(`function.${id}`);
    go(link("/functions"));
    toast(`Deleted ${id}.`);
  };
  return (
    <>
      <Menu icon={Ellipsis} label="More actions">
        <a class="button quiet" href={link("/jobs", { function: id })}>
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
          <Button kind="quiet" icon={CopyPlus} onClick={() => setOpen("copy")}>
            Duplicate
          </Button>
        )}
        {draft.dirty && (
          <Button kind="quiet" icon={Undo2} onClick={() => setOpen("discard")}>
            Discard unsaved edits
          </Button>
        )}
        {stored.latest !== null && (
          <Button kind="quiet" icon={disabled ? CirclePlay : Ban} onClick={() => setOpen("switch")}>
            {verb}
          </Button>
        )}
        {may("author") && (
          <Button kind="quiet" icon={Trash2} onClick={() => setOpen("delete")}>
            Delete
          </Button>
        )}
      </Menu>
      {open === "copy" && <CreateDialog copyOf={draft.document} onClose={onClose} />}
      {open === "switch" && (
        <Confirm
          title={`${verb} ${id}?`}
          verb={verb}
          danger={!disabled}
          action={flip}
          onClose={onClose}
        >
          <p>
            {disabled
              ? "Calls will run it again at once."
              : "New calls of any version will fail at once, and agents will no longer be offered it."}
          </p>
        </Confirm>
      )}
      {open === "discard" && (
        <Confirm
          title="Discard these edits?"
          verb="Discard"
          shape="wide"
          danger
          action={draft.discard}
          onClose={onClose}
        >
          <Diff before={draft.base.document} after={draft.document} />
        </Confirm>
      )}
      {open === "delete" && (
        <Confirm title={`Delete ${id}?`} verb="Delete" danger action={remove} onClose={onClose}>
          <p>
            The draft is removed for good, and calls that name no version will fail. Its versions
            stay, for <code>flowcall rollback</code>.
          </p>
        </Confirm>
      )}
    </>
  );
}
