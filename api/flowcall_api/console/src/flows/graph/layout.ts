/** Turns a flow into boxes and arrows. */
import { Graph, layout, type Point } from "@dagrejs/dagre";
import { isEmpty } from "../../api/json";
import { describeLabel, destinationOf, startOf, type Trigger, triggerOf } from "../labels";
import { bodyOf, isAt, keyOf, type Place, placesOf, topicsOf, transitionsOf } from "../places";
import type { Flow } from "../types";

export interface Box extends Point {
  width: number;
  height: number;
}

/** A transition, by its row in the list of its place. */
export interface Way extends Trigger {
  row: number;
}

/** Only what moves a box, so that typing a thought lays nothing out. */
export interface Outline {
  /** `stays` are the transitions that get no arrow: loops, and those with no fixed destination. */
  nodes: { place: Place; stays: (Way & { to: string })[] }[];
  edges: { from: Place; to: Place; ways: Way[] }[];
  /** Those that get a frame. */
  topics: string[];
}

export interface Drawing {
  width: number;
  height: number;
  nodes: (Outline["nodes"][number] & { box: Box })[];
  edges: (Outline["edges"][number] & { points: Point[]; box: Box })[];
  topics: { topic: string; box: Box }[];
}

// These agree with graph.css.
const NODE = { width: 164, height: 76, shared: 36, row: 20 };
const LABEL = { character: 6.4, padding: 28, longest: 132, row: 20 };
export const MAX_ROWS = 4;

export function outlineOf(flow: Flow): Outline {
  const start = startOf(flow);
  const isDrawn = (place: Place) =>
    place.state !== undefined || place.topic === undefined || !isEmpty(bodyOf(flow, place));
  // Cycles are broken in this order, so the start comes out on top.
  const places = placesOf(flow)
    .filter(isDrawn)
    .toSorted((a, b) => Number(isAt(b, start)) - Number(isAt(a, start)));
  const known = new Set(places.map(keyOf));
  const edges = new Map<string, Outline["edges"][number]>();
  const nodes = places.map((place) => ({
    place,
    stays: transitionsOf(flow, place).flatMap((transition, row) => {
      const way = { ...triggerOf(transition), row };
      const to = destinationOf(flow, place, transition.to);
      if (!to || isAt(to, place) || !known.has(keyOf(to))) {
        return [{ ...way, to: describeLabel(flow, transition.to, place.topic) }];
      }
      const key = keyOf(place) + keyOf(to);
      edges.set(key, { from: place, to, ways: [...(edges.get(key)?.ways ?? []), way] });
      return [];
    }),
  }));
  const topics = topicsOf(flow).filter((topic) => places.some((place) => place.topic === topic));
  return { nodes, edges: [...edges.values()], topics: topics.length > 1 ? topics : [] };
}

export function draw({ nodes, edges, topics }: Outline): Drawing {
  const graph = new Graph({ compound: true });
  const gap = topics.length ? 14 : 22;
  graph.setGraph({ nodesep: gap, edgesep: 14, ranksep: 44, marginx: 24, marginy: 28 });
  // Names are the author's, so the library gets numbers.
  const ids = new Map(nodes.map(({ place }, at) => [keyOf(place), `n${at}`]));
  const idOf = (place: Place) => ids.get(keyOf(place)) as string;
  for (const at of topics.keys()) graph.setNode(`t${at}`, {});
  for (const { place, stays } of nodes) {
    const body = place.state === undefined ? NODE.shared : NODE.height;
    const height = body + Math.min(stays.length, MAX_ROWS) * NODE.row;
    graph.setNode(idOf(place), { width: NODE.width, height });
    const topic = topics.indexOf(place.topic as string);
    if (topic >= 0) graph.setParent(idOf(place), `t${topic}`);
  }
  for (const { from, to, ways } of edges) {
    const longest = Math.max(...ways.map(({ text }) => text.length));
    graph.setEdge(idOf(from), idOf(to), {
      width: Math.min(longest * LABEL.character + LABEL.padding, LABEL.longest),
      height: Math.min(ways.length, MAX_ROWS) * LABEL.row,
      labelpos: "c",
      weight: ways.some(({ isEvent }) => isEvent) ? 3 : 1,
    });
  }
  layout(graph);
  const { width, height } = graph.graph();
  return {
    width,
    height,
    nodes: nodes
      .map((node) => ({ ...node, box: graph.node(idOf(node.place)) as Box }))
      .toSorted((a, b) => a.box.y - b.box.y || a.box.x - b.box.x),
    edges: edges.map((edge) => {
      const laid = graph.edge(idOf(edge.from), idOf(edge.to));
      return { ...edge, points: laid.points, box: laid };
    }),
    topics: topics.map((topic, at) => ({ topic, box: graph.node(`t${at}`) as Box })),
  };
}

/** The node that an arrow key leads to: ahead, and as little to the side as can be. */
export function neighbour({ nodes }: Drawing, from: Point, towards: Point) {
  const costed = nodes.flatMap((node) => {
    const [dx, dy] = [node.box.x - from.x, node.box.y - from.y];
    const [ahead, aside] = [dx * towards.x + dy * towards.y, dx * towards.y + dy * towards.x];
    return ahead > 1 ? [{ node, cost: ahead + Math.abs(aside) * (towards.x ? 4 : 0.5) }] : [];
  });
  return costed.toSorted((a, b) => a.cost - b.cost)[0]?.node;
}
