import type { Point } from "@dagrejs/dagre";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useLatest } from "../../api/hooks";

const [SMALLEST, LARGEST] = [0.15, 1.6];
/** Below this the text cannot be read, so a large flow opens scrolled instead. */
const READABLE = 0.7;

/** Zooms a drawing inside an element that scrolls. */
export function useViewport(size: { width: number; height: number }) {
  const ref = useRef<HTMLDivElement>(null);
  const [room, setRoom] = useState({ width: 0, height: 0 });
  const [chosen, setChosen] = useState<number | "fit">();
  const fit = Math.min(1, room.width / size.width, room.height / size.height);
  const scale = typeof chosen === "number" ? chosen : Math.max(fit, chosen ? SMALLEST : READABLE);
  const anchor = useRef<{ inDrawing: Point; onScreen: Point }>(null);

  const corner = () =>
    ((ref.current as Element).firstElementChild as Element).getBoundingClientRect();
  const toDrawing = ({ x, y }: Point) => ({
    x: (x - corner().x) / scale,
    y: (y - corner().y) / scale,
  });
  const zoom = (factor: number, around?: Point) => {
    const { x, y, width, height } = (ref.current as Element).getBoundingClientRect();
    const onScreen = around ?? { x: x + width / 2, y: y + height / 2 };
    anchor.current = { inDrawing: toDrawing(onScreen), onScreen };
    setChosen(Math.min(LARGEST, Math.max(SMALLEST, scale * factor)));
  };
  const latestZoom = useLatest(zoom);

  useLayoutEffect(() => {
    const element = ref.current as HTMLElement;
    const measure = () =>
      setRoom({ width: element.offsetWidth - 2, height: element.offsetHeight - 2 });
    const observer = new ResizeObserver(measure);
    observer.observe(element, { box: "border-box" });
    measure();
    const pinch = (event: WheelEvent) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      latestZoom.current(1.01 ** -Math.max(-15, Math.min(15, event.deltaY)), event);
    };
    element.addEventListener("wheel", pinch, { passive: false });
    return () => observer.disconnect();
  }, [latestZoom]);

  useLayoutEffect(() => {
    if (!anchor.current) return;
    const { inDrawing, onScreen } = anchor.current;
    const now = toDrawing(onScreen);
    ref.current?.scrollBy((inDrawing.x - now.x) * scale, (inDrawing.y - now.y) * scale);
    anchor.current = null;
  }, [scale]);

  /** Scrolls a part of the drawing into sight, and leaves the page where it is. */
  const reveal = (part: Element | null | undefined) => {
    if (!part || !ref.current) return;
    const [inner, outer] = [part.getBoundingClientRect(), ref.current.getBoundingClientRect()];
    const offCentre = (from: "left" | "top", to: "right" | "bottom") =>
      inner[from] < outer[from] || inner[to] > outer[to]
        ? (inner[from] + inner[to] - outer[from] - outer[to]) / 2
        : 0;
    ref.current.scrollBy(offCentre("left", "right"), offCentre("top", "bottom"));
  };

  return { ref, scale, toDrawing, zoom, reveal, fit: () => setChosen("fit") };
}
