import { SearchX } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Loading } from "../../api/hooks";
import { Code } from "../../code/Code";
import { Dialog } from "../../ui/Dialog";
import { SearchInput } from "../../ui/Form";
import { Empty, Loaded } from "../../ui/States";

export interface Helper {
  name: string;
  kind: string;
  signature: string;
  description: string;
  examples: string[];
  members?: Helper[];
}

export interface Helpers {
  reference: {
    description: string;
    sections: { title: string; description: string; entries: Helper[] }[];
  };
}

function Prose({ text }: { text: string }) {
  return text
    .split("\n\n")
    .filter(Boolean)
    .map((paragraph) => (
      <p key={paragraph}>
        {paragraph.split("`").map((part, at) => (at % 2 ? <code key={at}>{part}</code> : part))}
      </p>
    ));
}

function mentions(helper: Helper, search: string): boolean {
  const text = `${helper.name} ${helper.description}`.toLowerCase();
  return text.includes(search) || !!helper.members?.some((member) => mentions(member, search));
}

function Entry({ helper }: { helper: Helper }) {
  const { name, kind, signature, description, examples, members = [] } = helper;
  const lines = members.flatMap((member) => [
    ...(member.description ? [`  // ${member.description.replace(/\s+/g, " ")}`] : []),
    `  ${member.signature};`,
  ]);
  const opening = `${signature}${signature.startsWith("const") ? ":" : ""} {`;
  return (
    <article class="stack tight">
      <h4 class="row baseline">
        <code class="strong">{name}</code>
        <span class="hint">{kind}</span>
      </h4>
      <Prose text={description} />
      {(kind !== "module" || lines.length > 0) && (
        <Code source={lines.length ? [opening, ...lines, "}"].join("\n") : signature} />
      )}
      {[...examples, ...members.flatMap((member) => member.examples)].map((example) => (
        <figure key={example}>
          <figcaption class="hint">Example</figcaption>
          <Code source={example} />
        </figure>
      ))}
    </article>
  );
}

export function Reference({ helpers, onClose }: { helpers: Loading<Helpers>; onClose(): void }) {
  const [typed, setTyped] = useState("");
  const search = typed.trim().toLowerCase();
  const show = ({ reference }: Helpers) => {
    const sections = reference.sections
      .map((section) => ({
        ...section,
        entries: section.entries.filter(
          (entry) => section.title.toLowerCase().includes(search) || mentions(entry, search),
        ),
      }))
      .filter(({ entries }) => entries.length > 0);
    if (sections.length === 0) {
      return (
        <Empty icon={SearchX} title="No helper matches">
          Try another word, such as fetch, reply or token.
        </Empty>
      );
    }
    return (
      <>
        {!search && (
          <div class="stack tight">
            <div class="row wrap chips">
              {sections.map(({ title }) => (
                <button key={title} type="button" class="chip" onClick={() => setTyped(title)}>
                  {title}
                </button>
              ))}
            </div>
            <Prose text={reference.description} />
          </div>
        )}
        {sections.map(({ title, description, entries }) => (
          <section key={title} class="stack reference">
            <h3>{title}</h3>
            <Prose text={description} />
            {entries.map((helper, at) => (
              <Entry key={`${helper.name}${at}`} helper={helper} />
            ))}
          </section>
        ))}
      </>
    );
  };
  return (
    <Dialog title="Helper reference" shape="drawer" onClose={onClose}>
      <SearchInput label="Search the helpers" autofocus value={typed} onValue={setTyped} />
      <Loaded from={helpers}>{show}</Loaded>
    </Dialog>
  );
}
