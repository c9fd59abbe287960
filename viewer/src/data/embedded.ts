/** The lineage that outputs/page.py packed into this page. */
import { gunzipSync, strFromU8 } from "fflate";
import * as v from "valibot";
import { type Column, Graph, Relation } from "../graph/graph";
import { type CodeClasses, setCodeClasses } from "./codes";
import { type Diff, markChanges } from "./diff";
import { type HidingFunctions, setHidingFunctions } from "./hiding";
import {
  CERTAINTIES,
  Diagnostics,
  EDGE_KINDS,
  NestedFields,
  type Node,
  PackedDetails,
  Project,
  Routes,
  STATUSES,
} from "./lineage";

type Note = [presence: string, reason: string, tags: string[], meta: Record<string, unknown>];

interface OutlineNode extends Pick<Node, "id" | "kind" | "name" | "tables" | "also_depends_on"> {
  diagnostics: unknown;
  names: string[];
  types: string[];
  /** Each column's, by its first letter. */
  statuses: string;
  notes: Record<number, Note>;
  /** In fours: the column's position (-1 for the node's rows), the source's number, kind and certainty. */
  edges: number[];
  /** By an edge's number among the node's, if it reads or fills a path. */
  routes: Record<number, unknown>;
  /** By a column's position. */
  fields: Record<number, unknown>;
  /** The positions of the columns that a star copies. */
  starred: number[];
  /** The numbers of the columns that its SQL names. */
  reads: number[];
}

/** A chunk of nodes. Their numbers count through the columns of `sources`. */
interface Outline {
  sources: string[];
  nodes: OutlineNode[];
}

interface ProjectOutline {
  chunks?: number;
  code_classes?: CodeClasses;
  hiding_functions?: HidingFunctions;
}

const STATUS_BY_LETTER = new Map(STATUSES.map((status) => [status.charAt(0), status]));

function readBlock(name: string): unknown {
  const text = document.getElementById(name)?.textContent;
  if (!text) return undefined;
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < binary.length; at++) bytes[at] = binary.charCodeAt(at);
  return JSON.parse(strFromU8(gunzipSync(bytes)));
}

function detailsReader(chunk: number) {
  let details: unknown[] | undefined;
  return (position: number) => {
    details ??= readBlock(`details-${chunk}`) as unknown[];
    return v.parse(PackedDetails, details[position]);
  };
}

function addColumns(relation: Relation, node: OutlineNode): void {
  for (const [position, name] of node.names.entries()) {
    const status = STATUS_BY_LETTER.get(node.statuses.charAt(position)) ?? "unknown";
    const column = relation.addColumn(name, node.types[position] ?? "", status);
    const note = node.notes[position];
    if (note) [column.presence, column.reason, column.tags, column.meta] = note;
    if (node.fields[position]) column.fields = v.parse(NestedFields, node.fields[position]);
  }
}

function addEdges(relation: Relation, { edges, routes }: OutlineNode, numbered: Column[]): void {
  for (let at = 0; at < edges.length; at += 4) {
    const pick = <Item>(items: readonly Item[], offset: number) => items[edges[at + offset] ?? -1];
    const [source, kind, certainty] = [pick(numbered, 1), pick(EDGE_KINDS, 2), pick(CERTAINTIES, 3)];
    if (!(source && kind && certainty)) continue;
    const edge = relation.addEdge(source, pick(relation.columns, 0), kind, certainty);
    if (routes[at / 4]) edge.routes = v.parse(Routes, routes[at / 4]);
  }
}

function addRelations(graph: Graph, nodes: OutlineNode[], chunk: number) {
  const readDetails = detailsReader(chunk);
  return nodes.map((node, position) => {
    const head = { ...node, diagnostics: v.parse(Diagnostics, node.diagnostics) };
    const relation = graph.add(new Relation(head, () => readDetails(position)));
    addColumns(relation, node);
    return { node, relation };
  });
}

export function embeddedGraph(): Graph {
  const project = (readBlock("project") ?? {}) as ProjectOutline;
  setCodeClasses(project.code_classes ?? {});
  setHidingFunctions(project.hiding_functions ?? {});
  const graph = new Graph(v.parse(Project, project));
  const chunks = Array.from({ length: project.chunks ?? 0 }, (_, chunk) => {
    const { sources, nodes } = readBlock(`outline-${chunk}`) as Outline;
    return { sources, added: addRelations(graph, nodes, chunk) };
  });
  for (const { sources, added } of chunks) {
    const numbered = sources.flatMap((id) => graph.relation(id)?.columns ?? []);
    for (const { node, relation } of added) {
      graph.linkParents(relation, node);
      addEdges(relation, node, numbered);
      for (const number of node.reads) numbered[number]?.addNamer(relation);
      for (const column of node.starred.flatMap((position) => relation.columns[position] ?? []))
        column.starred = true;
    }
  }
  graph.attachTestsAndExposures();
  const diff = readBlock("diff") as Diff | undefined;
  if (diff) markChanges(graph, diff);
  return graph;
}
