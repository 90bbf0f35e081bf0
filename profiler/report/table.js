// The table of nodes. It sorts and searches all of them, and shows as many as were asked for.
const FIRST_ROWS = 25;
const COLUMNS = [
  {title: "Node", value: (node) => node.name},
  {title: "Op", value: (node) => node.op},
  {title: "Layout", value: (node) => KINDS[node.layout] || ""},
  {title: "Result", value: (node) => typeOf(node.outputs[0])},
  {title: "Runs", value: (node) => node.runs, text: count},
  {title: "Time", value: timeOf, text: duration},
  {title: "Share", value: (node) => timeOf(node) / subject.total, text: percent},
  {title: "Spread", value: spreadOf, text: percent},
  {title: "Work", value: (node) => node.flops, text: work},
  {title: "Bytes", value: (node) => node.bytes, text: size},
  {title: "Of roof", value: (node) => node.share_of_peak || 0, text: percent},
  {title: "Originals", value: (node) => node.origins.length, text: count},
];
const nodeErrors = new Map((data.verification ? data.verification.nodes : []).map(({name, error}) => [name, error]));
if (nodeErrors.size) {
  // The least number stands for an exact result, since 0 is left blank.
  const errorOf = (node) => (subject === data.after && node.owner === null && nodeErrors.has(node.name)
                             ? nodeErrors.get(node.name) || Number.MIN_VALUE : 0);
  COLUMNS.push({title: "Error", value: errorOf, text: (error) => (error > Number.MIN_VALUE ? error.toExponential(1) : "exact")});
}
const order = {column: COLUMNS.find((column) => column.value === timeOf), descending: true, rows: FIRST_ROWS};
const alphabet = new Intl.Collator("en", {numeric: true});

function heading(column) {
  const sort = () => {
    order.descending = order.column === column ? !order.descending : Boolean(column.text);
    order.column = column;
    showTable();
  };
  const cell = make("th", {className: column.text ? "number" : ""}, make("button", {onclick: sort}, column.title));
  if (order.column === column) cell.setAttribute("aria-sort", order.descending ? "descending" : "ascending");
  return cell;
}

function rowOf(node) {
  const cell = ({value, text}) => (text ? make("td", {className: "number"}, value(node) ? text(value(node)) : "")
                                        : make("td", {title: value(node)}, value(node)));
  return make("tr", {onclick: () => reveal(node)}, ...COLUMNS.map(cell));
}

function showTable() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const matches = (node) => {
    node.words ||= [node.name, node.op, node.layout, ...node.origins].join("\n").toLowerCase();
    return words.every((word) => node.words.includes(word));
  };
  const {value, text} = order.column;
  const compare = text ? (a, b) => value(a) - value(b) : (a, b) => alphabet.compare(value(a), value(b));
  const nodes = subject.nodes.filter(matches).sort((a, b) => (order.descending ? compare(b, a) : compare(a, b)));
  const shown = nodes.slice(0, order.rows);
  byId("nodes").tHead.replaceChildren(make("tr", {}, ...COLUMNS.map(heading)));
  byId("nodes").tBodies[0].replaceChildren(...shown.map(rowOf));
  byId("row-count").textContent =
    `${count(shown.length)} of ${count(nodes.length)}, which take ${duration(sum(nodes, timeOf))}`;
  byId("more").hidden = shown.length === nodes.length;
}

byId("search").oninput = () => {
  order.rows = FIRST_ROWS;
  showTable();
};
byId("more").onclick = () => {
  order.rows += Math.min(3 * order.rows, 1000);
  showTable();
};
