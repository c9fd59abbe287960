/** Everywhere that a tag's values end up, as `dbt-lineagex tagged` lists it. */
import { Tag } from "lucide-react";
import { tagGaps } from "../graph/gaps";
import { type Tagged, type TagPlace, type TagSource, tagged, tagOrigins } from "../graph/tags";
import { EDGE_NAMES, number } from "../graph/words";
import { Choice, List, Notice, Pill, Section } from "../parts/Bits";
import { useGraph } from "../parts/context";
import { Figures, GapsNotice, ReaderChoice, SaveButton, tagList } from "./common";
import { Panel } from "./Panel";

const WAY_WORDS: Record<TagSource["way"], string> = {
  copy: "copied from",
  derived: "derived from",
  aggregated: "aggregated from",
  hashed: "hashed from",
  possible: "possibly from",
};

export const wayWords = ({ steered, way }: TagSource): string =>
  steered ? "only steered by" : WAY_WORDS[way];

export function TagPanel({ tag }: { tag: string }) {
  const graph = useGraph();
  const answer = tagged(graph, tag);
  const above = (
    <>
      <span className="kind" data-kind="exposure">
        <Tag />
      </span>
      Where tagged values end up
    </>
  );
  return (
    <Panel above={above} title={tag}>
      {answer.origins.length ? (
        <Answer tag={tag} answer={answer} />
      ) : (
        <>
          <Notice tone="warning">No column or node has this tag or meta key.</Notice>
          {tagList([...tagOrigins(graph).keys()])}
        </>
      )}
    </Panel>
  );
}

function Answer({ tag, answer: { origins, places, rowUses } }: { tag: string; answer: Tagged }) {
  const readable = places.filter((place) => place.readable);
  const hidden = places.filter((place) => !place.readable && !place.steered);
  const steered = places.filter((place) => place.steered);
  const holders = [...origins, ...places.map(({ column }) => column)];
  const gaps = tagGaps(useGraph(), [...new Set(holders.map(({ relation }) => relation))]);
  const named = [...origins, ...readable.map(({ column }) => column)];
  const readers = [...new Set(named.flatMap(({ attached }) => attached))];
  return (
    <div className="sections">
      <div className="spread">
        <Figures
          figures={[
            [origins.length, "tagged", "tagged"],
            [readable.length, "readable", "readable"],
            [hidden.length, "hidden", "hidden"],
            [steered.length, "steered", "steered"],
          ]}
        />
        {places.length > 0 && <SaveButton name={`${tag}.tagged`} rows={() => taggedCsv(places)} />}
      </div>
      <GapsNotice gaps={gaps} />
      {!readable.length && !hidden.length && <p className="quiet">The values end up in no other column.</p>}
      <Places title="Readable" hint="The values can be read from these columns." places={readable} />
      <Places title="Hidden" hint="The values arrive only hashed or summed up." places={hidden} />
      <Places title="Steered" hint="The values are only tested, and don't end up here." places={steered} />
      <Section title="Rows that they decide" size={rowUses.length}>
        <List items={rowUses} className="choices">
          {({ relation, via, edges }) => (
            <Choice
              subject={relation}
              to={{ tab: "filters" }}
              detail={`${[...new Set(edges.map(({ kind }) => EDGE_NAMES[kind]))].join(", ")} on ${via.label}`}
            />
          )}
        </List>
      </Section>
      <Section title="Tagged" size={origins.length}>
        <List items={origins} className="choices">
          {(column) => <Choice subject={column} />}
        </List>
      </Section>
      <Section title="Named by" size={readers.length}>
        <List items={readers} first={4} className="choices">
          {(reader) => <ReaderChoice reader={reader} />}
        </List>
      </Section>
    </div>
  );
}

function Places({ title, hint, places }: { title: string; hint: string; places: TagPlace[] }) {
  // Those that lack the tag come first: their readers don't know what they hold.
  const sorted = places.toSorted((a, b) => Number(a.hasTag) - Number(b.hasTag));
  return (
    <Section title={title} size={places.length} hint={hint}>
      <List items={sorted} className="choices">
        {({ column, origin, sources, way, readable, steered, hasTag }) => (
          <Choice
            subject={column}
            detail={`from ${origin.label}${sources[1] ? ` and ${number(sources.length - 1)} more` : ""}`}
          >
            {hasTag && <Pill tone="tag">tagged</Pill>}
            <Pill tone={readable ? "error" : "note"}>{steered ? "steered" : way}</Pill>
          </Choice>
        )}
      </List>
    </Section>
  );
}

/** The columns of `tagged --format csv`. */
function taggedCsv(places: TagPlace[]) {
  const rows = places.flatMap(({ column, hasTag, sources }) =>
    sources.map(({ origin, way, distance, steered }) => [
      ...[column.relation.id, column.name, way, hasTag],
      ...[origin.relation.id, origin.name, distance, steered],
    ]),
  );
  return [
    ["node", "column", "way", "has_tag", "source_node", "source_column", "distance", "steered"],
    ...rows,
  ];
}
