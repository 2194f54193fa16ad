// Lanes of stretches over time. It is one stop for the Tab key, and a line below tells of the stretch that is pointed at.

/**
 * @typedef {{start: number, end: number, className: string, label: string, text: string, part?: number}} Stretch
 * @typedef {{name: string, stretches: Stretch[]}} Lane
 */

const MOST_ZOOM = 32;

/** @type {(node: HTMLElement, start: number, end: number, length: number) => HTMLElement} */
function placed(node, start, end, length) {
  Object.assign(node.style, { left: `${(100 * start) / length}%`, width: `${(100 * (end - start)) / length}%` });
  return node;
}

/**
 * Where an arrow key leads: along the lane, or to what the next lane has at that time.
 * @type {(lanes: Lane[], row: number, stretch: Stretch, key: string) => Stretch | undefined}
 */
function neighbour(lanes, row, stretch, key) {
  const own = lanes[row].stretches;
  const beside = (lane) => lane?.stretches.findLast(({ start }) => start <= (stretch.start + stretch.end) / 2) ?? lane?.stretches[0];
  const index = own.indexOf(stretch);
  return { ArrowLeft: own[index - 1], ArrowRight: own[index + 1], Home: own[0], End: own.at(-1), ArrowUp: beside(lanes[row - 1]), ArrowDown: beside(lanes[row + 1]) }[key];
}

/**
 * Two buttons that stretch the lanes, and keep the middle of the frame where it is.
 * @type {(frame: HTMLElement, ruler: HTMLElement, length: number) => HTMLElement}
 */
function zoomSwitch(frame, ruler, length) {
  let zoom = 1;
  const zoomBy = (factor) => {
    const middle = (frame.scrollLeft + frame.clientWidth / 2) / frame.scrollWidth;
    zoom = Math.min(Math.max(zoom * factor, 1), MOST_ZOOM);
    frame.style.setProperty("--zoom", String(zoom));
    fill(ruler, ...Array.from({ length: 4 * zoom + 1 }, (_, tick) => element("span", "", tick ? duration((tick * length) / (4 * zoom)) : "0")));
    if (factor !== 1) frame.scrollLeft = middle * frame.scrollWidth - frame.clientWidth / 2;
  };
  zoomBy(1);
  return element("div", "switch", button("", "Zoom in", () => zoomBy(2)), button("", "Zoom out", () => zoomBy(0.5)));
}

/**
 * Times are in nanoseconds. `marks` lie over the lanes.
 * @type {(root: HTMLElement, lanes: Lane[], length: number, marks?: HTMLElement[]) => void}
 */
function drawTimeline(root, lanes, length, marks = []) {
  const status = Object.assign(element("p", "call", "Point at a stretch, or move through them with the arrow keys."), { role: "status" });
  const boxes = new Map();
  const rows = lanes.map(({ name, stretches }, row) => element("div", "lane", ...stretches.map((stretch) => {
    const box = placed(labelledBox(`span ${stretch.className}`, stretch.label), stretch.start, stretch.end, length);
    const tell = () => fill(status, element("strong", "code", name), ` ${stretch.text}`);
    box.style.setProperty("--part", `${stretch.part ?? 0}%`);
    boxes.set(stretch, box);
    return Object.assign(box, {
      tabIndex: boxes.size === 1 ? 0 : -1,
      ariaLabel: visible(`${name} ${stretch.text}`),
      onmouseenter: tell,
      onfocus: () => {
        for (const other of boxes.values()) other.tabIndex = other === box ? 0 : -1;
        tell();
      },
      onkeydown: (event) => moveFocus(event, boxes.get(neighbour(lanes, row, stretch, event.key))),
    });
  })));
  const ruler = element("div", "ruler");
  const drawing = element("div", "timeline",
    element("div", "threads", ...lanes.map(({ name }) => element("div", "", name))), element("div", "lanes", ...rows, ...marks), ruler);
  const frame = element("div", "scroll tall", drawing);
  fill(root, frame, element("div", "bar control", status, zoomSwitch(frame, ruler, length)));
}
