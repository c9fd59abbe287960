/** Where an answer may be incomplete. The rules are those of query/gaps.py. */
import { inClass } from "../data/codes";
import type { Diagnostic } from "../data/lineage";
import type { Graph, Relation } from "./graph";
import { hidesReads } from "./impact";

export interface Gaps {
  /** Some of their edges or columns may be missing or wrong. */
  relations: Relation[];
  /** SQL that could not be read far enough to tell what it builds. It may read or write anything. */
  lost: Diagnostic[];
}

const hasCode = ({ diagnostics }: Relation, ...codes: string[]) =>
  diagnostics.some(({ code }) => codes.includes(code));

const inDoubt = (relation: Relation) =>
  hidesReads(relation) ||
  hasCode(relation, "unattributed_column") ||
  (!relation.complete && relation.tables.length > 0);

const lostStatements = ({ project }: Graph) =>
  project.diagnostics.filter(({ code }) => inClass(code, "unread"));

/** Why these nodes may be out of date, or their readers read more than is known. */
export function downstreamGaps(graph: Graph, reached: Relation[]): Gaps {
  const readers = reached.flatMap((relation) =>
    [...relation.children].filter((child) => !child.declaredParents.has(relation)),
  );
  const relations = new Set([
    ...reached.filter(({ freshness }) => freshness === "stale"),
    ...[...new Set(readers)].filter(inDoubt),
    ...graph.relations.filter((each) => each.project && hasCode(each, "ambiguous_relation", "not_joined")),
  ]);
  return { relations: [...relations], lost: lostStatements(graph) };
}

/** For a tag, also whatever may read a table that is no known parent of it. */
export function tagGaps(graph: Graph, holders: Relation[]): Gaps {
  const { relations, lost } = downstreamGaps(graph, holders);
  const unknown = graph.relations.filter((each) =>
    each.diagnostics.some(({ code }) => inClass(code, "reads_any_table")),
  );
  return { relations: [...new Set([...relations, ...unknown])], lost };
}

/** Why these nodes may have more filters and joins than are known. */
export const upstreamGaps = (graph: Graph, behind: Relation[]): Gaps => ({
  relations: behind.filter(({ resolved, freshness }) => !resolved || freshness !== "current"),
  lost: lostStatements(graph),
});
