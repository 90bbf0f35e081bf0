// The drawing. A network is far longer than wide, so its layers are folded into columns that fill the canvas.
const BOX = {width: 150, height: 34, across: 166, down: 50, gap: 36};
const HEAT = ["#f7f4ec", "#fde3a7", "#fbb965", "#f6853f", "#e5533d"];
const SMALLEST_TEXT = 0.42; // the zoom below which boxes have no text
const canvas = byId("canvas");
const view = {x: 0, y: 0, zoom: 1, colours: "layout", columns: [], selected: null, frame: 0};

// For each layer, its boxes and the stretches of arcs that lead on to the next. Places are in pixels.
function layersOf(drawing) {
  const layers = [];
  const layer = (index) => (layers[index] ||= {boxes: [], stretches: [], left: Infinity, right: -Infinity});
  const occupy = (index, x) => Object.assign(layer(index), {
    left: Math.min(layer(index).left, x), right: Math.max(layer(index).right, x)});
  const boxes = drawing.nodes.map(([id, index, place]) => ({node: subject.nodes[id], layer: index, x: place * BOX.across}));
  for (const box of boxes) occupy(box.layer, box.x).boxes.push(box);
  for (const [from, to, ...waypoints] of drawing.arcs) {
    const [start, end] = [boxes[from], boxes[to]];
    const ends = [start.node, end.node];
    if (start.layer + waypoints.length + 1 < end.layer) { // too long to route: a stub at either end
      layer(start.layer).stretches.push({from: start.x, to: start.x + BOX.across / 2, ends});
      layer(end.layer - 1).stretches.push({from: end.x + BOX.across / 2, to: end.x, ends});
      continue;
    }
    const route = [start.x, ...waypoints.map((place) => place * BOX.across), end.x];
    for (let i = 0; i + 1 < route.length; i++) {
      occupy(start.layer + i, route[i]).stretches.push({from: route[i], to: route[i + 1], ends});
    }
  }
  return Array.from(layers, (_, index) => layer(index));
}

function fold(layers, length) {
  const columns = [];
  let width = 0;
  for (let first = 0; first < layers.length; first += length) {
    const own = layers.slice(first, first + length);
    const left = smallest(own, (layer) => layer.left) - BOX.across / 2;
    const right = largest(own, (layer) => layer.right) + BOX.across / 2;
    columns.push({layers: own, above: layers[first - 1], start: width, width: right - left, shift: width - left});
    width += right - left + BOX.gap;
  }
  const height = Math.min(length, layers.length) * BOX.down;
  const zoom = Math.min(1, (canvas.clientWidth - 24) / width, (canvas.clientHeight - 24) / height);
  return {columns, zoom, x: (canvas.clientWidth - (width - BOX.gap) * zoom) / 2, y: (canvas.clientHeight - height * zoom) / 2};
}

function fitGraph() {
  const layers = subject.layers;
  let best = fold(layers, layers.length);
  for (let length = layers.length; length > 4; length = Math.floor(length * 0.95)) {
    const folded = fold(layers, length);
    if (folded.zoom > best.zoom) best = folded;
  }
  Object.assign(view, best);
  for (const column of view.columns) {
    column.layers.forEach((layer, row) => {
      for (const box of layer.boxes) box.node.centre = {x: box.x + column.shift, y: (row + 0.5) * BOX.down};
    });
  }
  redraw();
}

// The rows of each column that the rectangle of the canvas touches, with one more above for its arcs.
function* rowsWithin(left, top, right, bottom) {
  const [first, last] = [top, bottom].map((y) => Math.floor((y - view.y) / view.zoom / BOX.down));
  for (const column of view.columns) {
    if (view.x + (column.start + column.width) * view.zoom < left || view.x + column.start * view.zoom > right) continue;
    const rows = [];
    for (let row = Math.max(-1, first - 1); row <= Math.min(last, column.layers.length - 1); row++) {
      rows.push([row, row < 0 ? column.above : column.layers[row]]);
    }
    yield [column, rows.filter(([, layer]) => layer)];
  }
}

function drawArcs(pen, column, rows, colour, width, chosen) {
  pen.beginPath();
  for (const [row, layer] of rows) {
    const [top, bottom] = [(row + 0.5) * BOX.down, (row + 1.5) * BOX.down];
    for (const {from, to} of layer.stretches.filter(chosen)) {
      pen.moveTo(from + column.shift, top);
      pen.bezierCurveTo(from + column.shift, bottom - 14, to + column.shift, top + 14, to + column.shift, bottom);
    }
  }
  Object.assign(pen, {strokeStyle: colour, lineWidth: width}).stroke();
}

function drawText(pen, text, font, {x, y}, keepsEnd) {
  const most = 24;
  pen.font = `${font} Inter, system-ui, sans-serif`;
  const short = text.length <= most ? text : keepsEnd ? `…${text.slice(-most)}` : `${text.slice(0, most)}…`;
  pen.fillText(short, x, y, BOX.width - 8);
}

function drawBox(pen, node, colour) {
  const {x, y} = node.centre;
  const heat = Math.floor(Math.sqrt(timeOf(node) / subject.slowest) * (HEAT.length - 0.01));
  pen.fillStyle = view.colours === "time" ? HEAT[heat] : colour[kindOf(node)];
  pen.beginPath();
  pen.rect(x - BOX.width / 2, y - BOX.height / 2, BOX.width, BOX.height);
  pen.fill();
  const marked = node === view.selected ? colour.ink : node.reason && colour.transpose;
  Object.assign(pen, {strokeStyle: marked || colour.before, lineWidth: marked ? Math.max(3, 3 / view.zoom) : 1}).stroke();
  pen.fillStyle = "#1b2230";
  if (view.zoom >= 0.75) {
    drawText(pen, `${node.op}  ${duration(timeOf(node))}`, "600 12px", {x, y: y - 6}, false);
    drawText(pen, node.name, "10px", {x, y: y + 9}, true);
  } else if (view.zoom >= SMALLEST_TEXT) {
    drawText(pen, node.op, "500 19px", {x, y: y + 1}, false);
  }
}

function drawGraph() {
  const [width, height, density] = [canvas.clientWidth, canvas.clientHeight, devicePixelRatio];
  const pen = Object.assign(canvas, {width: width * density, height: height * density}).getContext("2d");
  const style = getComputedStyle(canvas);
  const colour = Object.fromEntries(
    [...Object.keys(KINDS), "ink", "before", "after"].map((name) => [name, style.getPropertyValue(`--${name}`)]));
  pen.setTransform(view.zoom * density, 0, 0, view.zoom * density, view.x * density, view.y * density);
  Object.assign(pen, {textAlign: "center", textBaseline: "middle"});
  for (const [column, rows] of rowsWithin(0, 0, width, height)) {
    pen.save();
    pen.beginPath();
    pen.rect(column.start, -10, column.width, column.layers.length * BOX.down + 20);
    pen.clip();
    drawArcs(pen, column, rows, colour.before, Math.max(1.5, 0.7 / view.zoom), () => true);
    drawArcs(pen, column, rows, colour.after, Math.max(2.5, 1.5 / view.zoom), ({ends}) => ends.includes(view.selected));
    pen.restore();
    for (const [row, layer] of rows) for (const box of row < 0 ? [] : layer.boxes) drawBox(pen, box.node, colour);
  }
}

function redraw() {
  cancelAnimationFrame(view.frame);
  view.frame = requestAnimationFrame(drawGraph);
}

function nodeAt({offsetX, offsetY}) {
  const [x, y] = [(offsetX - view.x) / view.zoom, (offsetY - view.y) / view.zoom];
  const covers = ({centre}) => Math.abs(centre.x - x) <= BOX.across / 2 && Math.abs(centre.y - y) <= BOX.down / 2;
  return [...rowsWithin(offsetX, offsetY, offsetX, offsetY)]
    .flatMap(([, rows]) => rows.flatMap(([, layer]) => layer.boxes.map((box) => box.node))).find(covers);
}

function select(node) {
  view.selected = node;
  byId("details").hidden = !node;
  if (node) byId("details").replaceChildren(...describe(node, true));
  redraw();
}

function reveal(node) {
  if (node.centre) {
    Object.assign(view, {zoom: 1, x: canvas.clientWidth / 3 - node.centre.x, y: canvas.clientHeight / 2 - node.centre.y});
  }
  showTip(null);
  select(node);
  canvas.scrollIntoView({block: "nearest"});
}

function zoomBy(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
  factor = Math.min(Math.max(view.zoom * factor, 0.005), 3) / view.zoom;
  Object.assign(view, {zoom: view.zoom * factor, x: x + (view.x - x) * factor, y: y + (view.y - y) * factor});
  redraw();
}

function colourBy(colours) {
  view.colours = colours;
  showChoice(byId("graph-colours"), ["layout", "time"], colours, colourBy);
  showLegend("graph-legend", colours === "layout" ? KIND_LEGEND : HEAT.map(
    (colour, step) => [colour, `to ${duration(subject.slowest * ((step + 1) / HEAT.length) ** 2)}`]));
  redraw();
}

function showGraph() {
  if (!subject.drawing) byId("graph-hint").textContent = "The drawing needs igraph, both when graphopt is built and when it runs.";
  subject.layers ||= subject.drawing ? layersOf(subject.drawing) : [];
  subject.slowest = Math.max(1, largest(subject.nodes, timeOf));
  select(null);
  colourBy(view.colours);
  fitGraph();
}

let grip = null; // where the pointer went down, and whether it has moved since
canvas.onpointerdown = (event) => {
  grip = {x: event.clientX - view.x, y: event.clientY - view.y, moved: false};
  canvas.setPointerCapture(event.pointerId);
};
canvas.onpointermove = (event) => {
  showTip(grip ? null : nodeAt(event), event);
  if (!grip) return;
  const [x, y] = [event.clientX - grip.x, event.clientY - grip.y];
  grip.moved ||= Math.hypot(x - view.x, y - view.y) > 3;
  if (grip.moved) Object.assign(view, {x, y});
  redraw();
};
canvas.onpointerup = (event) => {
  if (grip && !grip.moved) select(nodeAt(event));
  grip = null;
};
canvas.onpointercancel = () => (grip = null);
canvas.onpointerleave = () => showTip(null);
canvas.ondblclick = (event) => zoomBy(2, event.offsetX, event.offsetY);
canvas.onwheel = (event) => {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  zoomBy(Math.exp(-Math.max(-50, Math.min(50, event.deltaY)) / 150), event.offsetX, event.offsetY);
};
showChoice(byId("zoom"), ["−", "+", "fit"], null, (label) => (label === "fit" ? fitGraph() : zoomBy(label === "+" ? 2 : 0.5)));
addEventListener("resize", fitGraph);
matchMedia("(prefers-color-scheme: dark)").onchange = redraw;
