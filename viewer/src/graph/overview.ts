/** What is worth knowing about a whole project. */
import { inClass } from "../data/codes";
import type { Diagnostic } from "../data/lineage";
import type { Column, Graph, Relation, Subject } from "./graph";
import { downstreamCounts } from "./impact";

/** Only the most-read few are followed all the way down, which keeps a huge project quick to open. */
const CANDIDATES = 40;

function mostUsed<Item extends Subject>(
  items: Item[],
  readers: (item: Item) => number,
  limit: number,
): Item[] {
  return items
    .filter((item) => readers(item) > 0)
    .sort((a, b) => readers(b) - readers(a))
    .slice(0, CANDIDATES)
    .sort((a, b) => downstreamCounts(b).columns - downstreamCounts(a).columns)
    .slice(0, limit);
}

export const mostUsedNodes = ({ relations }: Graph, limit: number): Relation[] =>
  mostUsed(relations, (relation) => relation.children.size, limit);

/** At most one of each node, since a node's keys all reach much the same. */
export function mostUsedColumns({ relations }: Graph, limit: number): Column[] {
  const busiest = relations.flatMap(({ columns }) =>
    columns.length
      ? columns.reduce((best, column) => (column.uses.length > best.uses.length ? column : best))
      : [],
  );
  return mostUsed(busiest, (column) => column.uses.length, limit);
}

export interface Finding {
  diagnostic: Diagnostic;
  node?: string;
}

/** Grouped as `dbt-lineagex check` groups them. */
export function findings({
  project,
  relations,
}: Graph): Partial<Record<"errors" | "warnings" | "unchecked", Finding[]>> {
  const all: Finding[] = [
    ...project.diagnostics.map((diagnostic) => ({ diagnostic })),
    ...relations.flatMap(({ id, diagnostics }) =>
      diagnostics.map((diagnostic) => ({ diagnostic, node: id })),
    ),
  ];
  return Object.groupBy(all, ({ diagnostic: { severity, code } }) => {
    if (severity === "error") return "errors";
    return inClass(code, "conflict") ? "warnings" : "unchecked";
  });
}
