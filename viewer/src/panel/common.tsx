/** What the panels of a column and of a node have in common. */
import { Download, FlaskConical, Settings2, Tag } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Diagnostic, Reader } from "../data/lineage";
import type { Gaps } from "../graph/gaps";
import type { Relation } from "../graph/graph";
import { count, doubtAbout, isSemantic, number } from "../graph/words";
import { List, Name, NamedLink, Notice, Pill, RouteLink, SubjectLink } from "../parts/Bits";
import { Listing, type Stretch } from "../parts/Code";
import { useGraph } from "../parts/context";
import { csv, save } from "../parts/save";

export function TagPill({ tag }: { tag: string }) {
  return (
    <Pill tone="tag">
      <Tag /> {tag}
    </Pill>
  );
}

export function TagLink({ tag }: { tag: string }) {
  return (
    <RouteLink className="tag-link" to={{ tagged: tag }} title={`Where do the values tagged ${tag} end up?`}>
      <TagPill tag={tag} />
    </RouteLink>
  );
}

export const tagList = (tags: string[]) =>
  tags.length > 0 && (
    <List items={tags} className="inline">
      {(tag) => <TagLink tag={tag} />}
    </List>
  );

const readerList = (readers: Reader[], nameOf: (reader: Reader) => string) =>
  readers.length > 0 && (
    <List items={readers} first={6} className="inline">
      {(reader) => (
        <Pill title={reader.name}>
          <span>
            <Name>{nameOf(reader)}</Name>
          </span>
        </Pill>
      )}
    </List>
  );

/** One fact for each kind of reader. */
export function readerFacts(readers: Reader[], nameOf: (reader: Reader) => string) {
  const listed = (wanted: Reader["kind"], label = nameOf) =>
    readerList(
      readers.filter(({ kind }) => kind === wanted),
      label,
    );
  return {
    Tests: listed("data_test"),
    "Unit tests": listed("unit_test"),
    Config: listed("config"),
    Constraints: listed("constraint"),
    Templates: listed("template", ({ name }) => name),
  };
}

export const metaList = (meta: Record<string, unknown>) =>
  Object.keys(meta).length > 0 && (
    <List items={Object.entries(meta)} first={6} className="lines">
      {([key, value]) => (
        <Name>{`${key}: ${typeof value === "string" ? value : JSON.stringify(value)}`}</Name>
      )}
    </List>
  );

export const functionList = (names: string[]) =>
  names.length > 0 && (
    <List items={names} className="inline">
      {(name) => (
        <RouteLink className="subject" to={{ function: name }}>
          {name}()
        </RouteLink>
      )}
    </List>
  );

export const place = ({ path, line }: { path: string; line: number }): string =>
  path && line ? `${path}:${line}` : path;

export function Finding({
  finding,
  node,
}: {
  finding: Pick<Diagnostic, "severity" | "message" | "path" | "line">;
  node?: string;
}) {
  return (
    <Notice tone={finding.severity}>
      {node && (
        <p>
          <NamedLink node={node} />
        </p>
      )}
      <p>
        <Name>{finding.message}</Name>
      </p>
      {finding.path && (
        <p className="path">
          <Name>{place(finding)}</Name>
        </p>
      )}
    </Notice>
  );
}

const SHORT_PROSE = 200;

/** A long description shows its first lines, so that it doesn't push the answer out of sight. */
export function Prose({ text }: { text: string }) {
  const [whole, setWhole] = useState(text.length <= SHORT_PROSE && text.split("\n").length <= 3);
  return (
    <div>
      <p className="description" data-cut={!whole || undefined}>
        <Name>{text}</Name>
      </p>
      {!whole && (
        <button type="button" className="text-button more" onClick={() => setWhole(true)}>
          Read all
        </button>
      )}
    </div>
  );
}

export function DoubtNotice({ relation }: { relation: Relation }) {
  const doubt = doubtAbout(relation);
  return (
    doubt && (
      <Notice tone="warning">
        <strong className="capital">{doubt.label}.</strong> {doubt.text}
      </Notice>
    )
  );
}

export function GapsNotice({ gaps: { relations, lost } }: { gaps: Gaps }) {
  return (
    relations.length + lost.length > 0 && (
      <Notice tone="warning">
        <strong>This may be incomplete.</strong>{" "}
        {lost.length > 0 && `${count(lost.length, "statement")} could not be read. `}
        {relations.length > 0 && "There may be more in nodes that are stale or not fully known:"}
        <List items={relations} first={3} className="inline">
          {(relation) => <SubjectLink subject={relation} />}
        </List>
      </Notice>
    )
  );
}

export function SaveButton({ name, rows }: { name: string; rows(): Parameters<typeof csv>[0] }) {
  return (
    <button type="button" className="button" onClick={() => save(`${name}.csv`, csv(rows()))}>
      <Download /> Save as CSV
    </button>
  );
}

/** Large numbers, each over its words. A zero is left out. */
export function Figures({ figures }: { figures: [value: number, one: string, several: string][] }) {
  return (
    <ul className="figures">
      {figures.map(
        ([value, one, several]) =>
          value > 0 && (
            <li key={several}>
              <b>{number(value)}</b> {value === 1 ? one : several}
            </li>
          ),
      )}
    </ul>
  );
}

export const READER_NAMES: Record<Reader["kind"], string> = {
  data_test: "test",
  unit_test: "unit test",
  config: "config",
  constraint: "constraint",
  template: "template",
};

/** A test, a config key or a constraint, as a row of a list. It opens the node that it is on. */
export function ReaderChoice({ reader, children }: { reader: Reader; children?: ReactNode }) {
  const relation = useGraph().relation(reader.node || (reader.nodes[0] ?? ""));
  return (
    <RouteLink to={{ node: relation?.id }} title={reader.id}>
      <span className="kind" data-kind="external">
        {reader.kind.endsWith("test") ? <FlaskConical /> : <Settings2 />}
      </span>
      <span className="grow">
        <Name>{reader.name}</Name>
        <span className="detail">
          <Name>{`${READER_NAMES[reader.kind]}${relation ? ` of ${relation.name}` : ""}`}</Name>
        </span>
      </span>
      {children}
    </RouteLink>
  );
}

export const NO_SQL = "The SQL was left out of this lineage.";

export function SqlTab({
  relation,
  ...lines
}: {
  relation: Relation;
  direct?: Stretch[];
  referenced?: Stretch[];
}) {
  const { sql } = relation.details;
  const { sql_included } = useGraph().project;
  if (sql && isSemantic(relation.kind)) {
    return (
      <>
        <p className="quiet">This SQL is written from the YAML, to show what is read. It is never run.</p>
        <Listing sql={sql} {...lines} />
      </>
    );
  }
  if (sql) return <Listing sql={sql} {...lines} />;
  if (!relation.parents.size) return <p className="quiet">No SQL here builds this node.</p>;
  return <p className="quiet">{sql_included ? "There is no compiled SQL for this node." : NO_SQL}</p>;
}
