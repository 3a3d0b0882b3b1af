// Lays out the sections, with a card for each map, and serves the controls.

/**
 * @typedef {{ title: string, source: string, losses: string, text: string, textLeftOut: number,
 *   warnings: string, warningsLeftOut: number, maps: MapData[] }} Section
 * @typedef {{ title: string, order?: (row: number) => string }} Column `order` replaces the cell in
 *   sorting
 */
const ROWS_AT_ONCE = 200,
  LINES_AT_ONCE = 2000,
  MOST_CHARTS = 8,
  ALL = -1;
/**
 * @type {{ title: string, host: string, start: number, end: number, sections: Section[], flameHead:
 *   string, flameTail: string }}
 */
const data = pageData();
/** @type {{ render: () => void }[]} */
const cards = [];

/** @type {(text: string) => boolean} */
let passesFilter = () => true;

/** @param {number} time @param {boolean} withMilliseconds */
function clockTime(time, withMilliseconds) {
  const text = new Date(time).toTimeString().slice(0, 8);
  return withMilliseconds ? `${text}.${String(time % 1000).padStart(3, "0")}` : text;
}

/**
 * Offers more of a long list.
 * @param {HTMLElement} parent
 * @param {number} left
 * @param {() => void} showMore
 */
function offerMore(parent, left, showMore) {
  if (left > 0)
    element("button", `Show more (${grouped(left)} left)`, parent, "more").onclick = showMore;
}

/**
 * A column is named after its expression, or else numbered.
 * @param {string[]} key
 * @param {MapData} map
 */
function keyColumns(key, { keyNames }) {
  return key.map((_, i) => {
    const name = keyNames[i] || "key",
      title = name === "key" ? "Key" : name;
    const isClear = name !== "key" && keyNames.indexOf(name) === keyNames.lastIndexOf(name);
    return { title: isClear || key.length === 1 ? title : `${title} ${i + 1}` };
  });
}

class MapCard {
  /** @param {MapData} map @param {HTMLElement} parent */
  constructor(map, parent) {
    const { printings } = map,
      card = element("article", "", parent),
      heading = element("div", "", card, "heading");
    const isQuick = printings.some(
      ({ time }, i) => i > 0 && i < printings.length - 1 && time - printings[i - 1].time < 900,
    );
    this.map = map;
    this.history = new MapHistory(map);
    this.times = printings.map(({ time }) =>
      clockTime(time, isQuick || data.end - data.start < 2000),
    );
    this.hasKeys = printings.some(
      ({ rows, profile }) => profile || (rows.length > 0 && rows[0][0].length > 0),
    );
    this.canAdd =
      printings.length > 1 &&
      (map.kind === "histograms" || (map.addsUp && this.history.wholes.length > 1));
    this.chosen = this.canAdd ? ALL : printings.length - 1;
    /** @type {{ column: number, direction: number } | null} */
    this.order = null;
    this.limit = ROWS_AT_ONCE;
    element("h3", map.name, heading);
    this.about = element("span", "", heading, "faint");
    if (printings.length > 1) this.offerPrintings(element("select", "", heading));
    else if (map.kind === "values" && !this.hasKeys) card.className = "tile";
    if (map.forgotten)
      element(
        "p",
        `The first ${counted(map.forgotten, "printing")} did not fit on this page.`,
        card,
        "loss",
      );
    this.body = element("div", "", card);
  }

  /** @param {HTMLSelectElement} menu */
  offerPrintings(menu) {
    menu.setAttribute("aria-label", "Printing");
    if (this.canAdd)
      menu.append(new Option(`All ${this.times.length} printings together`, String(ALL)));
    this.times.forEach((time, i) => menu.append(new Option(`Printed at ${time}`, String(i))));
    menu.value = String(this.chosen);
    menu.onchange = () => {
      this.chosen = Number(menu.value);
      this.body.replaceChildren();
      this.render();
    };
  }

  render() {
    if (this.map.kind === "stacks") return this.showStacks();
    this.body.replaceChildren();
    if (this.map.kind === "histograms") return this.showHistograms();
    const rows =
      this.chosen === ALL ? this.history.summedRows() : this.map.printings[this.chosen].rows;
    if (!rows.length) return void element("span", "Empty", this.body, "faint");
    return this.map.kind === "series" ? this.showSeries(rows) : this.showValues(rows);
  }

  // The flame graph is its own page in a frame, which is kept as the user left it.
  showStacks() {
    const shown = this.body.querySelector("iframe"),
      inner = shown && shown.contentDocument;
    const theme = inner && inner.getElementById("theme");
    if (inner && theme && inner.documentElement.classList.contains("dark") !== isDark())
      theme.click();
    if (shown) return;
    const stacks = this.history.joinedStacks(
      this.chosen === ALL ? this.history.wholes : [this.map.printings[this.chosen]],
    );
    const frame = element("iframe", "", this.body);
    frame.title = `Flame graph of ${this.map.name}`;
    frame.srcdoc =
      data.flameHead + JSON.stringify(stacks).replace(/</g, "\\u003c") + data.flameTail;
  }

  /** @param {Row[]} rows */
  showValues(rows) {
    const isStats = this.map.kind === "stats",
      [key, [value]] = rows[0];
    const values = (isStats ? ["Count", "Average", "Total"] : ["Value"]).map((title) => ({
      title,
    }));
    if (this.hasKeys || isStats)
      this.showTable(
        [...keyColumns(key, this.map), ...values],
        rows,
        key.length + values.length - 1,
      );
    else element("div", value, this.body, "figure");
    if (this.hasKeys || this.times.length < 2 || !isInteger(value)) return;
    drawLine(
      this.body,
      this.times,
      this.map.printings.map(({ rows: [row] }) => (row ? row[1][isStats ? 1 : 0] : "")),
    );
  }

  /** @param {Row[]} rows */
  showSeries(rows) {
    const matching = rows.filter(([key]) => !this.hasKeys || passesFilter(keyText(key)));
    for (const [figure, [key, cells]] of this.addFigures(matching)) {
      if (this.hasKeys) element("b", keyText(key), element("figcaption", "", figure));
      drawLine(
        figure,
        cells.filter((_, i) => i % 2 === 0),
        cells.filter((_, i) => i % 2 === 1),
      );
    }
  }

  /**
   * Makes room for the charts of the first items. All must be there before any knows its width.
   * @template Item
   * @param {Item[]} items
   * @returns {[HTMLElement, Item][]}
   */
  addFigures(items) {
    const grid = element("div", "", this.body, "charts");
    if (items.length > MOST_CHARTS)
      element(
        "p",
        `Charts of the first ${MOST_CHARTS} of ${grouped(items.length)} keys; filter for others.`,
        this.body,
        "faint",
      );
    return items.slice(0, MOST_CHARTS).map((item) => [element("figure", "", grid), item]);
  }

  showHistograms() {
    const { labels } = this.history;
    const all = this.history.histograms
      .map(({ key, total, added }) => {
        const counts =
          this.chosen === ALL || this.times.length === 1 ? total : added.get(this.chosen) || [];
        const last = counts.reduce((found, count, i) => (count ? i : found), 0);
        return {
          key,
          added,
          counts,
          marks: [...percentiles(counts), { name: "max", bucket: last }],
        };
      })
      .filter(({ counts }) => sum(counts) > 0);
    if (!all.length) return void element("span", "Empty", this.body, "faint");
    const columns = [
      ...keyColumns(all[0].key, this.map),
      { title: "Count" },
      ...all[0].marks.map(({ name }, i) => ({
        title: name,
        order: (/** @type {number} */ row) => String(all[row].marks[i].bucket),
      })),
    ];
    /** @type {Row[]} */
    const rows = all.map(({ key, counts, marks }) => [
      key,
      [String(sum(counts)), ...marks.map(({ bucket }) => labels[bucket])],
    ]);
    const order = this.hasKeys ? this.showTable(columns, rows, all[0].key.length) : [0];
    for (const [figure, { key, counts, marks, added }] of this.addFigures(
      order.map((row) => all[row]),
    )) {
      const caption = element("figcaption", "", figure);
      if (this.hasKeys) element("b", keyText(key), caption);
      element("span", counted(sum(counts), "value"), caption);
      for (const { name, bucket } of this.hasKeys ? [] : marks)
        // the table has those of keys
        element("i", name, element("span", "", caption)).after(` ${labels[bucket]}`);
      drawHistogram(figure, labels, counts);
      if (this.times.length > 1)
        drawHeatMap(
          figure,
          labels,
          this.times,
          this.times.map((_, i) => added.get(i) || labels.map(() => 0)),
        );
    }
  }

  /**
   * Returns the numbers of the rows that pass the filter, in their order.
   * @param {Column[]} columns @param {Row[]} rows
   * @param {number} main the column that gets bars, and gives the order at first
   */
  showTable(columns, rows, main) {
    const cells = rows.map(([key, values]) => [...key, ...values]);
    const isNumeric = columns.map((_, i) => cells.every((row) => isInteger(row[i])));
    const { column, direction } =
      this.order ||
      (isNumeric[main] ? { column: main, direction: -1 } : { column: 0, direction: 1 });
    const { order } = columns[column];
    const ranks = cells.map((row, i) =>
      order ? BigInt(order(i)) : isNumeric[column] ? BigInt(row[column]) : row[column],
    );
    const shown = [...rows.keys()]
      .filter((i) => !this.hasKeys || passesFilter(keyText(rows[i][0])))
      .sort((a, b) => direction * compareCells(ranks[a], ranks[b]));
    if (this.hasKeys)
      this.about.textContent =
        (shown.length < rows.length ? `${grouped(shown.length)} of ` : "") +
        counted(rows.length, "key");

    const table = element("table", "", element("div", "", this.body, "rows")),
      head = element("tr", "", element("thead", "", table));
    columns.forEach(({ title }, i) => {
      const cell = element("th", "", head, isNumeric[i] ? "number" : "");
      if (i === column) cell.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
      element("button", title, cell).onclick = () => {
        this.order = {
          column: i,
          direction: i === column ? -direction : i < rows[0][0].length ? 1 : -1,
        };
        this.render();
      };
    });
    element("th", "", head, "bar");
    const body = element("tbody", "", table),
      most = isNumeric[main] && this.hasKeys ? greatest(cells.map((row) => Number(row[main]))) : 0;
    for (const row of shown.slice(0, this.limit)) {
      const line = element("tr", "", body);
      cells[row].forEach((text, i) =>
        element("td", text.replace(/^\n/, ""), line, isNumeric[i] ? "number" : ""),
      );
      const bar = element("td", "", line, "bar");
      if (most > 0)
        element("div", "", bar).style.width =
          `${Math.max((100 * Number(cells[row][main])) / most, 0)}%`;
    }
    offerMore(this.body, shown.length - this.limit, () => {
      this.limit *= 5;
      this.render();
    });
    return shown;
  }
}

class TextCard {
  /**
   * @param {string} title
   * @param {string} text
   * @param {number} leftOut
   * @param {HTMLElement} parent
   */
  constructor(title, text, leftOut, parent) {
    const card = element("article", "", parent),
      heading = element("div", "", card, "heading");
    element("h3", title, heading);
    this.lines = text.replace(/^\n+/, "").trimEnd().split("\n");
    this.limit = LINES_AT_ONCE;
    this.about = element("span", "", heading, "faint");
    if (leftOut)
      element("p", `The last ${counted(leftOut, "line")} did not fit on this page.`, card, "loss");
    this.body = element("div", "", card);
  }

  render() {
    const shown = this.lines.filter(passesFilter),
      { length } = this.lines;
    this.about.textContent =
      (shown.length < length ? `${grouped(shown.length)} of ` : "") + counted(length, "line");
    this.body.replaceChildren();
    element("pre", shown.slice(0, this.limit).join("\n"), this.body);
    offerMore(this.body, shown.length - this.limit, () => {
      this.limit *= 5;
      this.render();
    });
  }
}

/** @param {Section} section */
function addSection({ title, source, losses, text, textLeftOut, warnings, warningsLeftOut, maps }) {
  const parent = element("section", "", $("sections"));
  if (title) element("h2", title, parent);
  if (losses) element("p", losses.trimEnd(), parent, "loss");
  for (const map of maps) cards.push(new MapCard(map, parent));
  if (text.trim() || textLeftOut) cards.push(new TextCard("Output", text, textLeftOut, parent));
  else if (!maps.length) element("p", "Nothing was printed.", parent, "faint");
  if (warnings || warningsLeftOut)
    cards.push(new TextCard("Warnings", warnings, warningsLeftOut, parent));
  if (!source) return;
  const details = element("details", "", parent);
  element("summary", "The script", details);
  element("pre", source, details);
}

const renderAll = () => cards.forEach((card) => card.render());

const seconds = (data.end - data.start) / 1000;
document.title = $("title").textContent = data.title;
$("total").textContent = [
  data.host,
  `${new Date(data.start).toDateString()} ${clockTime(data.start, false)}`,
  seconds >= 0.1 && `${seconds.toFixed(1)} s`,
]
  .filter(Boolean)
  .join("  \u00b7  ");
$("details").textContent = "Point at a chart for its numbers. Click a column's title to sort.";
data.sections.forEach(addSection);
$("search").oninput = () => {
  passesFilter = input("search").value ? matcher(input("search").value) : () => true;
  renderAll();
};
bindKeys({}, $("sections"));
followTheme(renderAll);
new ResizeObserver(renderAll).observe($("sections"));
