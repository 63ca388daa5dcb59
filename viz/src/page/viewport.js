// Draws a picture from its layout, and lets the user pan and zoom it.

const LINE_HEIGHT = 13;
const CHARACTER_WIDTH = 6.02;
const MARGIN = 10;
const CAPTION_HEIGHT = 18;
/** A picture that is fitted grows no more than this, and one that is searched is at least legible. */
const LARGEST_FIT = 1.4;
const LEGIBLE = 0.8;
/** A press that moves fewer pixels is a click. */
const DRAG_THRESHOLD = 4;

function drawEdge(points, kind) {
  const [x, y, tipX, tipY] = points.slice(-4);
  const [acrossX, acrossY] = [(tipY - y) * 0.45, (x - tipX) * 0.45];
  return svg(
    "g",
    classes("edge", kind),
    svg("path", { d: `M${points.slice(0, 2)}C${points.slice(2, -2)}` }),
    svg("polygon", { points: [tipX, tipY, x + acrossX, y + acrossY, x - acrossX, y - acrossY] }),
  );
}

function drawLine(line, [x, y, width, height], isWhole, [mark, rules] = []) {
  const textLength = [...line.text].length * CHARACTER_WIDTH;
  const tip = [line.line && `line ${line.line}`, mark && (rules ? `${mark} by ${rules}` : "has changes")];
  return svg(
    "g",
    classes("line", line.look, line.isAuxiliary && "auxiliary", isWhole && "whole", mark),
    svg("title", {}, tip.filter(Boolean).join(", ")),
    svg("rect", { x, y, width, height }),
    svg("text", { x: x + 4, y: y + height / 2 + 3.5, textLength }, line.text),
  );
}

class Viewport {
  constructor() {
    this.scene = svg("g");
    this.canvas = svg("svg", {}, this.scene);
    this.caption = html("div", classes("caption"));
    this.note = note("");
    const button = (text, title, act) => Object.assign(html("button", { title }, text), { onclick: act });
    const zoom = html(
      "span",
      classes("zoom tabs"),
      button("+", "Zoom in (+)", () => this.zoom(1.3)),
      button("−", "Zoom out (-)", () => this.zoom(1 / 1.3)),
      button("fit", "Fit (0)", () => this.fit()),
    );
    this.element = html("div", classes("viewport"), this.canvas, this.caption, this.note, zoom);
    Object.assign(this, { x: 0, y: 0, scale: 1, size: [1, 1], isFitted: true, edges: [] });
    this.listen();
    new ResizeObserver(() => this.isFitted && this.fit()).observe(this.element);
  }

  listen() {
    this.canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      const { left, top } = this.canvas.getBoundingClientRect();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
      this.zoom(Math.exp(-pixels / 500), event.clientX - left, event.clientY - top);
    });
    this.canvas.addEventListener("pointerdown", (press) => {
      const [x, y] = [this.x, this.y];
      this.canvas.onpointermove = (event) => {
        const [across, down] = [event.clientX - press.clientX, event.clientY - press.clientY];
        if (!event.buttons || (!this.wasDragged && Math.hypot(across, down) < DRAG_THRESHOLD)) return;
        this.wasDragged = true;
        this.canvas.setPointerCapture(event.pointerId);
        this.place(x + across, y + down, this.scale);
      };
      this.wasDragged = false;
    });
    this.canvas.addEventListener("pointerup", () => (this.canvas.onpointermove = null));
    this.canvas.addEventListener("click", (event) => this.wasDragged && event.stopPropagation());
  }

  /** Shows a frame of a function, or else why there is none. The view stays where the user has put it. */
  show(data, target, frame, caption, absence) {
    const picture = frame && data.pictures[frame.picture];
    const layout = picture && data.layouts[picture.layout];
    this.caption.textContent = caption;
    this.note.textContent = layout ? "" : frame ? "Graphviz could not lay this out. The Text tab has it." : absence;
    this.scene.replaceChildren();
    this.edges = [];
    if (!layout) return;
    const boxes = picture.boxes.map((lines) => lines.map((line) => data.lines[line]));
    for (const [head, [x, y, width, height]] of Object.entries(layout.frames)) {
      const { look, isAuxiliary } = boxes[head][0];
      this.scene.append(svg("rect", { x, y, width, height, rx: 6, ...classes("frame", look, isAuxiliary && "auxiliary") }));
    }
    for (const [number, points] of Object.entries(layout.edges)) {
      const [from, to, kind] = picture.edges[number];
      const ends = boxes[from][0].look === "block" ? [] : [boxes[from].at(-1), ...boxes[to]];
      this.edges.push({ element: drawEdge(points, kind), target, nodes: ends.map((it) => it.node) });
      this.scene.append(this.edges.at(-1).element);
    }
    boxes.forEach((lines, number) => this.drawBox(lines, layout.boxes[number], frame.marks, target));
    this.size = layout.size;
    if (this.isFitted) this.fit();
  }

  drawBox(lines, [x, y, width, height], marks, target) {
    const isWhole = lines.length === 1;
    if (!isWhole) this.scene.append(svg("rect", { x, y, width, height, ...classes("outline", lines.at(-1).look) }));
    lines.forEach((line, nth) => {
      const place = isWhole ? [x, y, width, height] : [x + 1, y + 1 + nth * LINE_HEIGHT, width - 2, LINE_HEIGHT];
      this.scene.append(meaning(drawLine(line, place, isWhole, marks[line.key]), { ...line, target }));
    });
  }

  place(x, y, scale) {
    Object.assign(this, { x, y, scale, isFitted: false });
    this.scene.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
  }

  fit() {
    const [width, height] = [this.element.clientWidth, this.element.clientHeight - CAPTION_HEIGHT];
    const [across, down] = this.size;
    const scale = Math.max(0.01, Math.min(LARGEST_FIT, (width - 2 * MARGIN) / across, (height - 2 * MARGIN) / down));
    this.place((width - across * scale) / 2, CAPTION_HEIGHT + MARGIN, scale);
    this.isFitted = true;
  }

  /** The point stays where it is. */
  zoom(factor, x = this.element.clientWidth / 2, y = this.element.clientHeight / 2) {
    const scale = Math.min(8, Math.max(0.01, this.scale * factor));
    this.place(x - ((x - this.x) * scale) / this.scale, y - ((y - this.y) * scale) / this.scale, scale);
  }

  /** Brings an element to the middle, unless it can be read where it is. */
  reveal(element) {
    const [outer, inner] = [this.canvas.getBoundingClientRect(), element.getBoundingClientRect()];
    const isInSight =
      inner.left >= outer.left && inner.right <= outer.right && inner.top >= outer.top && inner.bottom <= outer.bottom;
    if (isInSight && this.scale >= LEGIBLE / 2) return;
    const [{ x, y, width, height }, scale] = [element.getBBox(), Math.max(this.scale, LEGIBLE)];
    this.place(outer.width / 2 - (x + width / 2) * scale, outer.height / 2 - (y + height / 2) * scale, scale);
  }
}
