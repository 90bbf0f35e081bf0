// Each node's rate over its arithmetic intensity, under the machine's measured roofs. Both axes are logarithmic.
const PLOT = {width: 580, height: 300, left: 46, right: 12, top: 10, bottom: 34, mostDots: 2000};

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// From whole decades below and above the values to the pixels between `from` and `to`.
function logAxis(values, from, to) {
  const low = Math.floor(smallest(values, Math.log10));
  const high = Math.max(low + 1, largest(values, Math.log10) + 0.25);
  const axis = (value) => from + ((Math.log10(value) - low) / (high - low)) * (to - from);
  axis.ticks = Array.from({length: Math.floor(high) - low + 1}, (_, i) => Number(`1e${low + i}`));
  axis.range = [10 ** low, 10 ** high];
  return axis;
}

function plotGrid(x, y) {
  const {width, height, left, right, top, bottom} = PLOT;
  return [
    ...x.ticks.flatMap((tick) => [
      shape("line", {x1: x(tick), x2: x(tick), y1: top, y2: height - bottom}),
      shape("text", {x: x(tick), y: height - bottom + 14, "text-anchor": "middle"}, tick)]),
    ...y.ticks.flatMap((tick) => [
      shape("line", {x1: left, x2: width - right, y1: y(tick), y2: y(tick)}),
      shape("text", {x: left - 6, y: y(tick) + 4, "text-anchor": "end"}, tick)]),
    shape("text", {x: (left + width) / 2, y: height - 3, "text-anchor": "middle"}, "FLOP for each byte read or written"),
    shape("text", {transform: `translate(10 ${(height - bottom) / 2}) rotate(-90)`, "text-anchor": "middle"}, "GFLOP/s"),
  ];
}

function showRoofline() {
  const {width, height, left, right, top, bottom, mostDots} = PLOT;
  const nodes = subject.nodes.filter((node) => node.flops && node.bytes && node.flops_per_second)
    .sort((a, b) => timeOf(b) - timeOf(a)).slice(0, mostDots);
  if (!subject.machine || !nodes.length) {
    const why = subject.machine ? "No node does arithmetic." : "The machine's peaks were not measured.";
    byId("roofline").replaceChildren(make("p", {className: "quiet"}, why));
    return;
  }
  const peak = subject.machine.flops_per_second.maximum / 1e9;
  const bandwidth = subject.machine.bytes_per_second.maximum / 1e9;
  const ridge = peak / bandwidth;
  const intensity = (node) => node.flops / node.bytes;
  const rate = (node) => node.flops_per_second / 1e9;
  const x = logAxis([ridge / 10, ridge * 4, ...nodes.map(intensity)], left, width - right);
  const y = logAxis([peak / 10, peak * 1.3, ...nodes.map(rate)], height - bottom, top);
  const foot = Math.max(x.range[0], y.range[0] / bandwidth);
  const roof = [[foot, foot * bandwidth], [ridge, peak], [x.range[1], peak]];
  const dot = (node) => Object.assign(
    shape("circle", {cx: x(intensity(node)), cy: y(rate(node)), style: `fill: var(--${kindOf(node)})`,
                     r: 2 + 6 * Math.sqrt(timeOf(node) / timeOf(nodes[0]))}),
    {onpointermove: (event) => showTip(node, event), onpointerleave: () => showTip(null), onclick: () => reveal(node)});

  showLegend("roofline-legend", KIND_LEGEND.filter(([, label]) => label !== KINDS.transpose));
  byId("roofline").replaceChildren(shape("svg", {viewBox: `0 0 ${width} ${height}`, role: "img"},
    ...plotGrid(x, y),
    shape("polyline", {points: roof.map(([across, up]) => `${x(across)},${y(up)}`).join(" ")}),
    shape("text", {x: left + 6, y: top + 12}, `peak ${work(peak * 1e9)}/s, memory ${size(bandwidth * 1e9)}/s`),
    ...nodes.map(dot)));
}
