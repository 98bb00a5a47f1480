/** What the graph of a flow shows. Only what moves a box, so that typing lays nothing out. */
import { isEmpty } from "../../api/json";
import { describeLabel, destinationOf, startOf, type Trigger, triggerOf } from "../labels";
import { asObject, asText } from "../paths";
import { bodyOf, isAt, keyOf, type Place, placesOf, topicsOf, transitionsOf } from "../places";
import type { Flow } from "../types";

/** A transition, by its row in the list of its place. */
export interface Way extends Trigger {
  row: number;
}

export interface Edge {
  from: Place;
  to: Place;
  ways: Way[];
}

export interface Outline {
  /** `stays` are the transitions that get no arrow: loops, and those with no fixed destination. */
  nodes: { place: Place; stays: (Way & { to: string })[] }[];
  edges: Edge[];
  /** Those that get a frame. */
  topics: string[];
}

export function outlineOf(flow: Flow): Outline {
  const start = startOf(flow);
  const isDrawn = (place: Place) =>
    place.state !== undefined || place.topic === undefined || !isEmpty(bodyOf(flow, place));
  // Cycles are broken in this order, so the start comes out on top.
  const places = placesOf(flow)
    .filter(isDrawn)
    .toSorted((a, b) => Number(isAt(b, start)) - Number(isAt(a, start)));
  const known = new Set(places.map(keyOf));
  const edges = new Map<string, Edge>();
  const nodes = places.map((place) => ({
    place,
    stays: transitionsOf(flow, place).flatMap((transition, row) => {
      const way = { ...triggerOf(transition), row };
      const to = destinationOf(flow, place, transition.to);
      if (!to || isAt(to, place) || !known.has(keyOf(to))) {
        return [
          {
            ...way,
            to:
              asText(asObject(transition.to).go) || describeLabel(flow, transition.to, place.topic),
          },
        ];
      }
      const key = keyOf(place) + keyOf(to);
      edges.set(key, { from: place, to, ways: [...(edges.get(key)?.ways ?? []), way] });
      return [];
    }),
  }));
  const topics = topicsOf(flow).filter((topic) => places.some((place) => place.topic === topic));
  return { nodes, edges: [...edges.values()], topics: topics.length > 1 ? topics : [] };
}
