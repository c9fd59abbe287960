/** The first thing seen, beside the map. */
import { CircleCheck } from "lucide-react";
import { memo } from "react";
import { type Finding as Found, findings } from "../graph/findings";
import type { Subject } from "../graph/graph";
import { downstreamCounts } from "../graph/impact";
import { mostUsedColumns, mostUsedNodes } from "../graph/most-used";
import { tagOrigins } from "../graph/tags";
import { count, doubtAbout, downstream, kindCount, number, series } from "../graph/words";
import { Choice, List, Name, Notice, Pill, RouteLink, Section } from "../parts/Bits";
import { useGraph } from "../parts/context";
import { Finding, NO_SQL, TagPill } from "./common";

export const OverviewPanel = memo(() => (
  <aside className="panel overview" aria-label="Overview">
    <header>
      <Heading />
    </header>
    <Counts />
    <Errors />
    <p className="quiet">Choose a column to see where it comes from and what a change to it reaches.</p>
    <Projects />
    <Tags />
    <MostUsed limit={4} />
    <Shown />
    <Health />
  </aside>
));

function Heading() {
  const { project, dialect } = useGraph().project;
  return (
    <>
      <p className="above">Column lineage{dialect && ` · ${dialect}`}</p>
      <h2>
        <Name>{project || "Overview"}</Name>
      </h2>
    </>
  );
}

function Counts() {
  const { relations } = useGraph();
  const kinds = [...Map.groupBy(relations, ({ kind }) => kind)].sort(([, a], [, b]) => b.length - a.length);
  const columns = relations.reduce((sum, relation) => sum + relation.columns.length, 0);
  const counts = kinds.map(([kind, all]) => kindCount(all.length, kind));
  const rest = series(counts.slice(2));
  return (
    <div className="stack tight">
      <ul className="figures">
        {[...counts.slice(0, 2), count(columns, "column")].map((figure) => {
          const [value, ...noun] = figure.split(" ");
          return (
            <li key={figure}>
              <b>{value}</b> {noun.join(" ")}
            </li>
          );
        })}
      </ul>
      {rest && <p className="small quiet">Also {rest}.</p>}
    </div>
  );
}

function Errors() {
  return <Findings title="Will not build" found={findings(useGraph()).errors} />;
}

const MostUsed = memo(({ limit }: { limit: number }) => {
  const graph = useGraph();
  const lists = {
    "Most-used nodes": mostUsedNodes(graph, limit),
    "Most-used columns": mostUsedColumns(graph, limit),
  };
  return Object.entries(lists).map(
    ([title, subjects]) =>
      subjects.length > 0 && (
        <Section key={title} title={title}>
          <List<Subject> items={subjects} className="choices">
            {(subject) => <Used subject={subject} />}
          </List>
        </Section>
      ),
  );
});

function Used({ subject }: { subject: Subject }) {
  const counts = downstreamCounts(subject);
  return (
    <Choice subject={subject}>
      <span className="reach" title={downstream(counts)}>
        {count(counts.columns, "column")}
        <span className="detail">in {count(counts.nodes, "node")}</span>
      </span>
    </Choice>
  );
}

function Tags() {
  const tags = [...tagOrigins(useGraph())];
  return (
    <Section title="Tags" size={tags.length}>
      <List items={tags} first={5} className="choices">
        {([tag, columns]) => (
          <RouteLink to={{ tagged: tag }}>
            <span className="grow">
              <TagPill tag={tag} />
            </span>
            <span className="end">follow {count(columns.length, "column")}</span>
          </RouteLink>
        )}
      </List>
    </Section>
  );
}

/** Those of a combined result. */
function Projects() {
  const { relations } = useGraph();
  const projects = [...Map.groupBy(relations, ({ project }) => project)].filter(([project]) => project);
  return (
    <Section title="Projects" size={projects.length}>
      <List items={projects} className="lines">
        {([project, own]) => {
          const read = own.filter(({ children }) => [...children].some((child) => child.project !== project));
          return (
            <p className="spread">
              <span className="grow">
                <Name>{project}</Name>
              </span>
              <span className="end">
                {count(own.length, "node")}
                {read.length > 0 && `, ${number(read.length)} read by other projects`}
              </span>
            </p>
          );
        }}
      </List>
    </Section>
  );
}

/** What people look at. */
function Shown() {
  const { relations } = useGraph();
  const lists = {
    Metrics: relations.filter(({ kind }) => kind === "metric"),
    "Saved queries": relations.filter(({ kind }) => kind === "saved_query"),
    Exposures: relations.filter(({ exposure }) => exposure),
  };
  return (
    <>
      {Object.entries(lists).map(([title, found]) => (
        <Section key={title} title={title} size={found.length}>
          <List items={found} first={4} className="choices">
            {(relation) => <Choice subject={relation} />}
          </List>
        </Section>
      ))}
    </>
  );
}

function Findings({ title, found = [] }: { title: string; found?: Found[] }) {
  return (
    <Section title={title} size={found.length}>
      <List items={found} first={4} className="stack tight">
        {({ diagnostic, node }) => <Finding finding={diagnostic} node={node} />}
      </List>
    </Section>
  );
}

const Health = memo(() => {
  const graph = useGraph();
  const { functions, sql_included, generator } = graph.project;
  const { errors, warnings, unchecked } = findings(graph);
  const doubtful = graph.relations.filter(doubtAbout);
  // An output.json has no generator, and no diagnostics from which to conclude anything.
  const clean = generator && !errors && !warnings && !unchecked && !doubtful.length;
  return (
    <>
      <Section title="Unknown or stale" size={doubtful.length}>
        <List items={doubtful} first={6} className="choices">
          {(relation) => (
            <Choice subject={relation}>
              <Pill tone="doubt" title={doubtAbout(relation)?.text}>
                {doubtAbout(relation)?.label}
              </Pill>
            </Choice>
          )}
        </List>
      </Section>
      <Findings title="Warnings" found={warnings} />
      <Findings title="Not checked" found={unchecked} />
      <Section title="User-defined functions" size={functions.length}>
        <List items={functions} first={8} className="choices">
          {({ name, uses }) => (
            <RouteLink to={{ function: name }}>
              <code className="grow">{name}()</code>
              <span className="quiet">{uses.length ? `used by ${number(uses.length)}` : "unused"}</span>
            </RouteLink>
          )}
        </List>
      </Section>
      {!sql_included && <Notice tone="note">{NO_SQL}</Notice>}
      {clean && (
        <p className="all-clear">
          <CircleCheck /> Nothing is unknown or stale, and the check has no findings.
        </p>
      )}
    </>
  );
});
