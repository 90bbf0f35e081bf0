// What the parts of the page share. A name enters the page only through make() or a canvas, and so stays text.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const sum = (items, measure) => items.reduce((total, item) => total + measure(item), 0);
const largest = (items, measure) => items.reduce((most, item) => Math.max(most, measure(item)), -Infinity);
const smallest = (items, measure) => -largest(items, (item) => -measure(item));
const timeOf = (node) => node.time_ns.median;

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function scaled(number, units) {
  let unit = 0;
  for (; number >= 999.5 && unit < units.length - 1; unit++) number /= 1000;
  return `${unit === 0 ? Math.round(number) : number.toPrecision(3)} ${units[unit]}`;
}

const duration = (nanoseconds) => scaled(nanoseconds, ["ns", "µs", "ms", "s"]);
const size = (bytes) => scaled(bytes, ["B", "kB", "MB", "GB", "TB"]);
const work = (flops) => scaled(flops, ["FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP"]);
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const count = (number) => number.toLocaleString("en-US");
const typeOf = (tensor) => (tensor && tensor.shape ? `${tensor.dtype}[${tensor.shape.join(",")}]` : "");
const spreadOf = ({time_ns: time}) => (time.upper_quartile - time.lower_quartile) / (time.median || 1);

// By the name of its colour in the style sheet.
const KINDS = {nchw: "NCHW", nhwc: "NHWC", transpose: "transpose", plain: "any layout"};
const kindOf = (node) => (node.op === "Transpose" ? "transpose" : node.layout || "plain");
const KIND_LEGEND = Object.entries(KINDS).map(([kind, label]) => [`var(--${kind})`, label]);

function showLegend(id, entries) {
  byId(id).replaceChildren(
    ...entries.map(([colour, label]) => make("span", {}, make("i", {style: `background: ${colour}`}), label)));
}

function showChoice(element, labels, chosen, choose) {
  element.replaceChildren(...labels.map((label) => {
    const button = make("button", {onclick: () => choose(label)}, label);
    if (chosen) button.setAttribute("aria-pressed", label === chosen);
    return button;
  }));
}

const definitions = (rows) => make("dl", {}, ...rows.filter(([, value]) => value).flatMap(
  ([term, value]) => [make("dt", {}, term), make("dd", {}, value)]));

const reasonRows = (reason) => (reason ? [["after", reason.upstream], ["before", reason.downstream]] : []);

function describe(node, inFull) {
  const rows = [
    ["op", `${node.op} ${node.layout ? KINDS[node.layout] : ""}`],
    ["time", `${duration(timeOf(node))}, ${percent(timeOf(node) / subject.total)} of all`],
    ["rate", node.flops && `${work(node.flops_per_second)}/s`],
    ["result", node.outputs.map(typeOf).join("\n")],
    ...reasonRows(node.reason),
  ];
  if (inFull) {
    rows.push(
      ["operands", node.inputs.map(typeOf).filter(Boolean).join("\n")],
      ["work", `${work(node.flops)}, ${size(node.bytes)}`],
      ["runs", node.runs > 1 && count(node.runs)],
      ["path", node.critical && "on the critical path"],
      ["stands for", subject === data.after && (node.origins.join("\n") || "nothing: a pass added it")]);
  }
  return [make("strong", {}, node.name), definitions(rows)];
}

function showTip(node, event) {
  const tip = byId("tip");
  tip.hidden = !node;
  if (!node) return;
  tip.replaceChildren(...describe(node, false));
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - 380))}px`;
  tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 8)}px`;
}

for (const profile of [data.before, data.after].filter(Boolean)) {
  profile.total = sum(profile.nodes, timeOf) || 1;
  for (const id of profile.critical_path ? profile.critical_path.nodes : []) profile.nodes[id].critical = true;
}
for (const reason of data.reasons) if (reason.id !== null) data.after.nodes[reason.id].reason = reason;

let subject; // the profile that the roofline, the graph and the table show

function showSubject(profile) {
  subject = profile;
  const labels = data.before ? ["optimized", "original"] : [];
  for (const element of document.querySelectorAll(".subjects")) {
    showChoice(element, labels, labels[profile === data.after ? 0 : 1],
               (label) => showSubject(label === labels[0] ? data.after : data.before));
  }
  showRoofline();
  showGraph();
  showTable();
}
