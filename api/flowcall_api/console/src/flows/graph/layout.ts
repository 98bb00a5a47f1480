/** Places the boxes and arrows of an outline. */
import { Graph, layout, type Point } from "@dagrejs/dagre";
import { keyOf, type Place } from "../places";
import type { Edge, Outline } from "./outline";
import { type Box, type Route, routed, type Waypoint } from "./routes";

export interface Drawing {
  width: number;
  height: number;
  nodes: (Outline["nodes"][number] & { box: Box })[];
  /** Edges that share a label run together from it. */
  labels: { edges: Edge[]; box: Box }[];
  arrows: { edges: Edge[]; points: Waypoint[]; hasHead: boolean }[];
  topics: { topic: string; box: Box }[];
}

// These agree with graph.css.
const NODE = { width: 160, height: 76, shared: 36, row: 20 };
const LABEL = { character: 6.8, padding: 28, longest: 126, row: 20 };
export const MAX_ROWS = 4;
const ALIGNMENTS = [undefined, "UL", "UR", "DL", "DR"] as const;
const FEW_EDGES = 40;

function labelSize({ ways }: Edge) {
  const longest = Math.max(...ways.map(({ text }) => text.length));
  return {
    width: Math.min(longest * LABEL.character + LABEL.padding, LABEL.longest),
    height: Math.min(ways.length, MAX_ROWS) * LABEL.row,
  };
}

/** Many states leave for a dead end, such as a goodbye, in the same way. That is labelled once. */
function bundled(edges: Edge[]): [Edge, ...Edge[]][] {
  const sources = new Set(edges.map(({ from }) => keyOf(from)));
  const groups = Map.groupBy(edges, ({ to, ways }, at) =>
    sources.has(keyOf(to)) ? at : JSON.stringify([to, ways.map((way) => [way.isEvent, way.text])]),
  );
  return [...groups.values()] as [Edge, ...Edge[]][];
}

function drawAligned(
  { nodes, edges, topics }: Outline,
  align: (typeof ALIGNMENTS)[number],
): Drawing {
  const graph = new Graph({ compound: true });
  graph.setGraph({ align, nodesep: 16, edgesep: 16, ranksep: 44, marginx: 20, marginy: 26 });
  // Names are the author's, so the library gets numbers.
  const ids = new Map(nodes.map(({ place }, at) => [keyOf(place), `n${at}`]));
  const idOf = (place: Place) => ids.get(keyOf(place)) as string;
  const boxOf = (id: string) => graph.node(id) as Box;
  for (const at of topics.keys()) graph.setNode(`t${at}`, {});
  const add = (id: string, { topic }: Place, size: { width: number; height: number }) => {
    graph.setNode(id, size);
    if (topic !== undefined && topics.length) graph.setParent(id, `t${topics.indexOf(topic)}`);
  };
  for (const { place, stays } of nodes) {
    const body = place.state === undefined ? NODE.shared : NODE.height;
    const height = body + Math.min(stays.length, MAX_ROWS) * NODE.row;
    add(idOf(place), place, { width: NODE.width, height });
  }
  const links: { from: string; to: string; edges: Edge[] }[] = [];
  const link = (from: string, to: string, edges: Edge[], label: object) => {
    graph.setEdge(from, to, { ...label, labelpos: "c" });
    links.push({ from, to, edges });
  };
  const labels = bundled(edges).map((edges, at) => {
    const [first] = edges;
    const [from, to] = [idOf(first.from), idOf(first.to)];
    if (edges.length === 1) {
      const weight = first.ways.some(({ isEvent }) => isEvent) ? 3 : 1;
      link(from, to, edges, { ...labelSize(first), weight });
      return () => ({ edges, box: graph.edge(from, to) as Box });
    }
    add(`j${at}`, first.to, labelSize(first));
    for (const edge of edges) link(idOf(edge.from), `j${at}`, [edge], {});
    link(`j${at}`, to, edges, { weight: 10 });
    return () => ({ edges, box: boxOf(`j${at}`) });
  });
  layout(graph);

  const placed = nodes.map((node) => ({ ...node, box: boxOf(idOf(node.place)) }));
  const labelled = labels.map((read) => read());
  const routes = links.map(
    ({ from, to }): Route => ({
      from: boxOf(from),
      to: boxOf(to),
      via: graph.edge(from, to).points.slice(1, -1),
    }),
  );
  const lines = routed(
    routes,
    [...placed, ...labelled].map(({ box }) => box),
  );
  const { width, height } = graph.graph();
  return {
    width,
    height,
    nodes: placed.toSorted((a, b) => a.box.y - b.box.y || a.box.x - b.box.x),
    labels: labelled,
    arrows: links.map(({ to, edges }, at) => ({
      edges,
      points: lines[at] as Waypoint[],
      hasHead: to.startsWith("n"),
    })),
    topics: topics.map((topic, at) => ({ topic, box: boxOf(`t${at}`) })),
  };
}

/** Width is what the page lacks, and a line that wanders sideways is hard to follow. */
function costOf({ width, arrows }: Drawing) {
  const steps = arrows.flatMap(({ points }) =>
    points.map(({ x }, at) => Math.abs(x - (points[at - 1]?.x ?? x))),
  );
  return 3 * width + steps.reduce((sum, step) => sum + step, 0);
}

/** A small flow is laid out in several ways, and the best is taken. */
const drawBest = (outline: Outline) =>
  ALIGNMENTS.slice(0, outline.edges.length > FEW_EDGES ? 1 : undefined)
    .map((align) => drawAligned(outline, align))
    .reduce((best, next) => (costOf(next) < costOf(best) ? next : best));

export function draw(outline: Outline): Drawing {
  try {
    return drawBest(outline);
  } catch {
    // dagre throws on some large graphs whose frames are much entangled.
    return drawBest({ ...outline, topics: [] });
  }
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
