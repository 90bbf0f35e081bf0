// The verdict, the speed-up, time by op, the remaining transposes and the errors.
const MOST_OPS = 9;

function speedUp() {
  const [before, after] = [data.before && data.before.time_ns, data.after.time_ns];
  if (!before) return `${duration(after.median)} a run`;
  const ratio = before.median / after.median;
  const overlap = before.lower_quartile <= after.upper_quartile && after.lower_quartile <= before.upper_quartile;
  const claim = ratio >= 1 ? `${ratio.toFixed(2)}× as fast` : `${(1 / ratio).toFixed(2)}× as slow`;
  return overlap ? `${claim}, within noise` : claim;
}

function verdict() {
  const verification = data.verification;
  if (!verification || verification.coverage === "none") return "Not verified";
  const error = verification.largest_error;
  const match = error ? `results match to ${error.toExponential(1)} of scale` : "results match exactly";
  return `${verification.coverage === "full" ? "Verified" : "Partly verified"}: ${match}`;
}

function figure(label, text, remark) {
  const before = data.before ? `was ${text(data.before)}` : "";
  return make("div", {}, make("p", {className: "quiet"}, label), make("strong", {}, text(data.after)),
              make("p", {className: "quiet"}, remark || before));
}

function showFigures() {
  const path = data.after.critical_path;
  byId("figures").append(
    figure("One run", (profile) => duration(profile.time_ns.median)),
    figure("Nodes that run", (profile) => count(profile.nodes.filter((node) => node.op !== "Const").length)),
    figure("Transposes", (profile) => count(profile.transposes)),
    figure("Peak of live memory", (profile) => size(profile.peak_memory.bytes)),
    path ? figure("Critical path", (profile) => duration(profile.critical_path ? profile.critical_path.time_ns : 0),
                  `parallelism ${path.parallelism.toFixed(2)}`) : "");
}

function showOps() {
  const sides = data.before ? ["before", "after"] : ["after"];
  const byOp = new Map();
  for (const side of sides) {
    for (const node of data[side].nodes) {
      if (!byOp.has(node.op)) byOp.set(node.op, {op: node.op, before: [], after: []});
      byOp.get(node.op)[side].push(node);
    }
  }
  const weight = (row) => largest(sides, (side) => sum(row[side], timeOf) / data[side].total);
  const rows = [...byOp.values()].sort((a, b) => weight(b) - weight(a));
  const rest = rows.length > MOST_OPS + 1 ? rows.splice(MOST_OPS) : [];
  if (rest.length) {
    rows.push({op: `${rest.length} others`, before: rest.flatMap((row) => row.before),
               after: rest.flatMap((row) => row.after)});
  }
  const longest = largest(rows, (row) => largest(sides, (side) => sum(row[side], timeOf)));
  const bar = (nodes, side) => {
    const time = sum(nodes, timeOf);
    const style = `width: calc((100% - 130px) * ${time / longest}); background: var(--${side})`;
    return make("div", {className: "bar"},
                ...nodes.length ? [make("i", {style}), `${duration(time)} in ${count(nodes.length)}`] : ["none"]);
  };
  showLegend("ops-legend", sides.map((side) => [`var(--${side})`, side === "after" ? "optimized" : "original"]));
  for (const row of rows) {
    byId("ops").append(make("div", {className: "op"}, make("span", {title: row.op}, row.op),
                            make("div", {}, ...sides.map((side) => bar(row[side], side)))));
  }
}

function showTransposes() {
  for (const reason of data.reasons) {
    const node = reason.id === null ? null : data.after.nodes[reason.id];
    const show = () => {
      if (subject !== data.after) showSubject(data.after);
      reveal(node);
    };
    const cost = node ? `${duration(timeOf(node))} for ${size(node.outputs[0].bytes)}` : "it did not run";
    const why = reason.upstream ? reasonRows(reason) : [["why", "the layout pass did not have the last word"]];
    byId("transposes").append(make("div", {},
      node ? make("button", {className: "link", onclick: show}, node.name) : reason.name,
      definitions([["cost", cost], ...why])));
  }
  if (!data.reasons.length) byId("transposes").append(make("p", {className: "quiet"}, "None that reorders data."));
}

function showErrors() {
  const {outputs, notes} = data.verification || {outputs: [], notes: ["The result was not compared with the original."]};
  const row = (tag, name, error) => make("tr", {}, make(tag, {title: name}, name), make(tag, {className: "number"}, error));
  const table = make("table", {}, row("th", "Output", "Largest error, as a share of its scale"));
  for (const {name, error} of outputs) table.append(row("td", name, error ? error.toExponential(1) : "exact"));
  if (outputs.length) byId("errors").append(make("div", {}, table));
  for (const note of notes) byId("errors").append(make("p", {className: "quiet"}, note));
}

function showSummary() {
  const {model, backend, precision, threads, iterations, graphopt_version: version} = data.after;
  const name = model.split("/").filter(Boolean).pop() || "model";
  const inputs = data.after.nodes.filter((node) => node.op === "Input" && node.owner === null)
    .map((node) => typeOf(node.outputs[0]));
  document.title = `${name}: graphopt report`;
  Object.assign(byId("model"), {textContent: name, title: model});
  byId("speed-up").textContent = speedUp();
  Object.assign(byId("verdict"), {textContent: verdict(), className: data.verification ? data.verification.coverage : ""});
  byId("setting").textContent =
    `Medians of ${iterations} warm runs${data.before ? " of each model, in turns," : ""} on the ${backend} back end ` +
    `of graphopt ${version}, in ${precision} with ${threads} thread${threads === 1 ? "" : "s"}. ` +
    `The quartiles lie ${percent(spreadOf(data.after))} apart.` +
    (inputs.length ? ` Inputs: ${inputs.slice(0, 4).join(", ")}${inputs.length > 4 ? "…" : "."}` : "");
  showFigures();
  showOps();
  showTransposes();
  showErrors();
}
