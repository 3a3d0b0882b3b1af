// Draws a View on a canvas, and serves the controls. Names reach the page only as text.
const ROW = 18,
  NARROWEST = 0.5,
  MAX_TABLE_ROWS = 200,
  MAX_THREADS = 500;
const HINT = "Click to zoom. Arrow keys move, Enter zooms in, Backspace out, / searches.";
/** @type {FlameData} */
const data = pageData();
const profile = new Profile(data);
const graph = $("graph"),
  canvas = /** @type {HTMLCanvasElement} */ ($("canvas")),
  pen = penOf(canvas);
/** @type {ViewOptions & { sort: string }} */
const state = { thread: "merged", inverted: false, side: 0, sort: "Self" };
let view = new View(profile, state),
  zoomed = view.root,
  rowCount = 0;
/** @type {Box | null | undefined} */
let current;
/** @type {{ box: Box, x: number, width: number }[]} */
let shown = [];

// Numbers and colours

/** @param {number} weight */
function amount(weight) {
  const perSecond = { us: 1e6, ns: 1e9 }[data.unit];
  if (!perSecond) return `${grouped(weight)} ${data.unit}`.trim();
  const seconds = weight / perSecond;
  const [scale, unit] = seconds >= 1 ? [1, "s"] : seconds >= 1e-3 ? [1e3, "ms"] : [1e6, "\u00b5s"];
  return `${(seconds * scale).toFixed(2)} ${unit}`;
}

/** @param {number} weight @param {number} side */
const share = (weight, side) => weight / (view.root.weights[side] || 1);
/** @param {number} weight */
const percent = (weight) => `${(100 * share(weight, state.side)).toFixed(2)}%`;
/** @param {number[]} weights */
const change = (weights) => share(weights[0], 0) - share(weights[1], 1);
/** @param {number} part */
const signed = (part) => `${part < 0 ? "" : "+"}${(100 * part).toFixed(2)}%`;

/** @param {number} kind @param {number} shade */
function kindColour(kind, shade) {
  const [hue, saturation] = [
    [18 + 22 * shade, 85],
    [203 + 16 * shade, 65],
    [110 + 30 * shade, 42],
    [50, 70],
    [220, 6],
  ][kind];
  return pastel(hue, saturation, shade);
}

// `strength` runs from -1, the largest shrinking, to 1, the largest growth.
/** @param {number} strength */
function changeColour(strength) {
  const size = Math.sqrt(Math.abs(strength));
  const lightness = isDark() ? 26 + 14 * size : 88 - 22 * size;
  return `hsl(${strength > 0 ? 2 : 215} ${80 * size}% ${lightness}%)`;
}

/** @param {Box} box @param {number} largestChange */
function colourOf(box, largestChange) {
  if (box.func.matches) return matchColour();
  if (data.differential) return changeColour(change(box.weights) / largestChange);
  box.func.shade ??= shadeOf(box.func.name);
  return kindColour(box.func.kind, box.func.shade);
}

// The graph

function layOut() {
  const width = graph.clientWidth,
    scale = width / (view.width(zoomed) || 1);
  shown = [];
  for (let box = zoomed.parent; box; box = box.parent) shown.push({ box, x: 0, width });
  for (const pending = [zoomed]; pending.length;) {
    const box = /** @type {Box} */ (pending.pop());
    shown.push({ box, x: (box.start - zoomed.start) * scale, width: view.width(box) * scale });
    for (const child of view.children(box))
      if (view.width(child) * scale >= NARROWEST) pending.push(child);
  }
  rowCount = shown.reduce((most, { box }) => Math.max(most, box.depth + 1), 0);
  $("extent").style.height = `${extent()}px`;
  input("reset").disabled = zoomed === view.root;
}

const extent = () => Math.max(rowCount * ROW, graph.clientHeight);
/** @param {Box} box */
const topOf = (box) => (state.inverted ? box.depth * ROW : extent() - (box.depth + 1) * ROW);

function draw() {
  const width = graph.clientWidth,
    height = graph.clientHeight,
    scrolled = graph.scrollTop;
  fitCanvas(pen, width, height);
  const characterWidth = pen.measureText("m").width,
    ink = isDark() ? "#f4f4f4" : "#111";
  const largestChange = shown.reduce(
    (most, { box }) => Math.max(most, Math.abs(change(box.weights))),
    1e-9,
  );
  const [firstTop, step] = [topOf(view.root) - scrolled, state.inverted ? ROW : -ROW];
  for (const { box, x, width } of shown) {
    const y = firstTop + box.depth * step,
      name = box.func.name;
    if (y < -ROW || y > height) continue;
    pen.globalAlpha = box.depth < zoomed.depth ? 0.55 : 1;
    pen.fillStyle = colourOf(box, largestChange);
    pen.fillRect(x, y, width > 3 ? width - 1 : width, ROW - 1);
    const room = Math.floor((width - 7) / characterWidth);
    pen.fillStyle = pen.strokeStyle = ink;
    if (room >= 3)
      pen.fillText(
        name.length <= room ? name : `${name.slice(0, room - 1)}\u2026`,
        x + 4,
        y + 13,
        width - 6,
      );
    if (box === current) pen.strokeRect(x + 0.5, y + 0.5, Math.max(width - 2, 1), ROW - 2);
  }
}

/** @param {Box | null | undefined} box */
function select(box) {
  current = box;
  let text = HINT;
  if (box) {
    const { name, kind } = box.func,
      weight = view.width(box);
    text = `${percent(weight)}  \u00b7  ${amount(weight)}  \u00b7  `;
    const [now, before] = box.weights.map(amount);
    if (data.differential)
      text += `${signed(change(box.weights))}, from ${before} to ${now}  \u00b7  `;
    text += kind && kind !== LABEL ? `${name} [${KINDS[kind]}]` : name;
  }
  $("details").textContent = text;
  canvas.title = box ? text : "";
  canvas.style.cursor = box ? "pointer" : "";
  draw();
}

/** @param {Box} box */
function reveal(box) {
  const top = topOf(box);
  graph.scrollTop = Math.min(top, Math.max(graph.scrollTop, top + ROW - graph.clientHeight));
}

/** @param {Box} box */
function zoom(box) {
  zoomed = box;
  layOut();
  reveal(box);
  select(box === view.root ? null : box);
}

/** @param {MouseEvent} pointer */
function boxAt({ offsetX, offsetY }) {
  const y = offsetY + graph.scrollTop,
    depth = Math.floor((state.inverted ? y : extent() - y) / ROW);
  return shown.find(
    ({ box, x, width }) => box.depth === depth && offsetX >= x && offsetX < x + width,
  )?.box;
}

// Search and the table

function search() {
  const text = input("search").value,
    weight = view.search(matcher(text));
  $("matched").textContent = !text
    ? ""
    : weight
      ? `Matched ${percent(weight)} (${amount(weight)})`
      : "No match";
  fillTable();
  draw();
}

/** @param {number} weight */
const weightCell = (weight) =>
  `${amount(weight).replace(" samples", "")}  ${percent(weight).padStart(7, "\u00a0")}`;
/**
 * @type {{ title: string, key: (row: FunctionRow) => number | string, text: (row: FunctionRow) =>
 *   string }[]}
 */
const allColumns = [
  {
    title: "Self",
    key: (row) => -row.self[state.side],
    text: (row) => weightCell(row.self[state.side]),
  },
  {
    title: "Total",
    key: (row) => -row.total[state.side],
    text: (row) => weightCell(row.total[state.side]),
  },
  {
    title: "Change in self",
    key: (row) => -Math.abs(change(row.self)),
    text: (row) => signed(change(row.self)),
  },
  { title: "Function", key: (row) => row.func.name, text: (row) => row.func.name },
];
const columns = allColumns.filter(({ title }) => data.differential || title !== "Change in self");

function fillTable() {
  if ($("functions").hidden) return;
  const { key } = columns.find(({ title }) => title === state.sort) || columns[0];
  const rows = view
    .table()
    .filter((row) => row.func.matches || !input("search").value)
    .sort((a, b) => (key(a) < key(b) ? -1 : key(a) > key(b) ? 1 : b.total[0] - a.total[0]));
  $("columns").replaceChildren();
  for (const { title } of columns) {
    const head = element("th", "", $("columns"));
    if (title === state.sort) head.setAttribute("aria-sort", "other");
    element("button", title, head).onclick = () => ((state.sort = title), fillTable());
  }
  $("rows").replaceChildren();
  for (const row of rows.slice(0, MAX_TABLE_ROWS)) {
    const line = element("tr", "", $("rows"));
    for (const { text } of columns) element("td", text(row), line);
    line.onclick = () => {
      input("search").value = `^${row.func.name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`;
      search();
    };
  }
  $("more").textContent =
    rows.length > MAX_TABLE_ROWS
      ? `${rows.length - MAX_TABLE_ROWS} more; search to find them.`
      : "";
}

// Controls

function rebuild() {
  view = new View(profile, state);
  $("total").textContent = amount(view.width(view.root));
  zoom(view.root);
  search();
}

function showLegend() {
  const kinds = [...new Set(profile.frames.map(({ kind }) => kind))]
    .filter((kind) => kind !== LABEL)
    .sort();
  const entries = data.differential
    ? [
        ["share grew", changeColour(1)],
        ["share shrank", changeColour(-1)],
      ]
    : kinds.map((kind) => [KINDS[kind], kindColour(kind, 0.5)]);
  legend(entries);
  draw();
}

function listThreads() {
  const threads = profile.threads(),
    menu = /** @type {HTMLSelectElement} */ ($("threads"));
  menu.hidden = threads.length < 2;
  menu.append(
    new Option(`All ${threads.length} threads, by name`, "merged"),
    new Option("All threads, apart", "split"),
  );
  for (const node of threads.slice(0, MAX_THREADS)) {
    const { name, tid } = profile.frames[profile.frame[node]];
    menu.append(new Option(`${name}-${tid} (${percent(profile.total[0][node])})`, String(node)));
  }
  menu.onchange = () => ((state.thread = Number(menu.value) || menu.value), rebuild());
}

/** @param {"parent" | "child" | number} towards */
function move(towards) {
  const box = current || zoomed;
  const level = shown
    .filter((each) => each.box.depth === box.depth)
    .sort((a, b) => a.x - b.x)
    .map((each) => each.box);
  /** @param {Box[]} boxes */
  const widest = (boxes) =>
    boxes.reduce((a, b) => (view.width(b) > view.width(a) ? b : a), boxes[0]);
  const next =
    towards === "parent"
      ? box.parent
      : towards === "child"
        ? widest(shown.map((each) => each.box).filter((each) => each.parent === box))
        : level[level.indexOf(box) + towards];
  reveal(next || box);
  select(next || box);
}

const keys = {
  ArrowLeft: () => move(-1),
  ArrowRight: () => move(1),
  ArrowUp: () => move(state.inverted ? "parent" : "child"),
  ArrowDown: () => move(state.inverted ? "child" : "parent"),
  Enter: () => zoom(current || zoomed),
  Backspace: () => zoom(zoomed.parent || zoomed),
  Escape: () => zoom(view.root),
  b: () => data.differential && $("earlier").click(),
  i: () => $("invert").click(),
  t: () => $("list").click(),
};

bindKeys(keys, graph);
canvas.addEventListener("mousemove", (event) => boxAt(event) !== current && select(boxAt(event)));
canvas.addEventListener("click", (event) => {
  const box = boxAt(event);
  if (box) zoom(box);
});
graph.onscroll = draw;
$("search").oninput = search;
$("reset").onclick = keys.Escape;
$("earlier").hidden = !data.differential;
toggle("earlier", (pressed) => ((state.side = Number(pressed)), rebuild()));
toggle("invert", (pressed) => ((state.inverted = pressed), rebuild()));
toggle("list", (pressed) => (($("functions").hidden = !pressed), fillTable()));

document.title = $("title").textContent = data.title;
rebuild();
listThreads();
followTheme(showLegend);
new ResizeObserver(() => zoom(zoomed)).observe(graph);
