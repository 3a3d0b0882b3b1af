// Histograms, heat maps and lines, each on a canvas as wide as its parent.
const CHART = { left: 64, right: 16, top: 20, bottom: 22 };
const PERCENTILES = [50, 90, 99];

/** @param {number[]} numbers */
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
/** @param {number[]} numbers */
const greatest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), -Infinity);
/** @param {number} number */
const brief = (number) =>
  number.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 3 });
/**
 * The lower bound in a bucket's label.
 * @param {string} label
 */
const lowerBoundOf = (label) =>
  label.startsWith("(") ? `<${label.slice(6, -1)}` : label.slice(1).split(/[,\]]/)[0];

/**
 * The bucket that holds each percentile, and how far into its count that lies, from 0 to 1.
 * @param {number[]} counts
 */
function percentiles(counts) {
  const total = sum(counts);
  return PERCENTILES.map((percent) => {
    let bucket = 0,
      rank = (total * percent) / 100;
    while (rank > counts[bucket] && bucket < counts.length - 1) rank -= counts[bucket++];
    return { name: `p${percent}`, bucket, into: rank / counts[bucket] };
  });
}

// A plotting area of equal columns, which says what is under the pointer.
class Chart {
  /**
   * @param {HTMLElement} parent @param {number} height @param {number} columns
   * @param {(column: number, up: number) => string} describe `up` runs from 0 to 1
   */
  constructor(parent, height, columns, describe) {
    const canvas = element("canvas", "", parent);
    this.pen = penOf(canvas);
    this.width = parent.clientWidth - CHART.left - CHART.right;
    this.height = height - CHART.top - CHART.bottom;
    this.step = Math.min(this.width / columns, 160);
    fitCanvas(this.pen, parent.clientWidth, height);
    this.pen.font = "11px ui-monospace, monospace";
    this.pen.translate(CHART.left, CHART.top);
    canvas.onmousemove = ({ offsetX, offsetY }) => {
      const column = Math.floor((offsetX - CHART.left) / this.step),
        up = 1 - (offsetY - CHART.top) / this.height;
      const text =
        column >= 0 && column < columns ? describe(column, Math.min(Math.max(up, 0), 0.9999)) : "";
      $("details").textContent = canvas.title = text;
    };
  }

  /** @param {string} text @param {number} x @param {number} y @param {CanvasTextAlign} align */
  write(text, x, y, align, colour = "faint") {
    Object.assign(this.pen, { textAlign: align, fillStyle: themed(colour) });
    this.pen.fillText(text, x, y);
  }

  /** @param {number} least @param {number} most */
  scale(least, most) {
    for (const part of most - least > 1 ? [0, 0.5, 1] : [0, 1]) {
      const y = Math.round(this.height * (1 - part));
      this.pen.fillStyle = themed("line");
      this.pen.fillRect(0, y, this.width, 1);
      this.write(brief(least + part * (most - least)), -8, y + 4, "right");
    }
  }

  /**
   * Writes as many as fit.
   * @param {string[]} labels
   * @param {number} offset into a column, from 0 to 1
   */
  labelColumns(labels, offset) {
    const every = Math.ceil((greatest(labels.map((label) => label.length)) * 7 + 14) / this.step);
    for (let i = 0; i < labels.length; i += every) {
      const x = (i + offset) * this.step;
      if (x + labels[i].length * 3.5 < this.width + CHART.right)
        this.write(labels[i], x, this.height + 16, "center");
    }
  }
}

/** @param {HTMLElement} parent @param {string[]} labels @param {number[]} counts */
function drawHistogram(parent, labels, counts) {
  const total = sum(counts),
    most = greatest(counts);
  /** @param {number} count */
  const share = (count) => `${((100 * count) / total).toFixed(2)}%`;
  const chart = new Chart(parent, 190, counts.length, (i) =>
    [
      labels[i],
      grouped(counts[i]),
      share(counts[i]),
      `${share(sum(counts.slice(0, i + 1)))} up to here`,
    ].join("  \u00b7  "),
  );
  const { pen, step, height } = chart;
  chart.scale(0, most);
  chart.labelColumns(
    labels.map(lowerBoundOf),
    labels.every((label) => label.endsWith("]")) ? 0.5 : 0,
  );
  counts.forEach((count, i) => {
    const size = count && Math.max((height * count) / most, 1.5);
    pen.fillStyle = themed("warm");
    pen.fillRect(i * step, height - size, step > 4 ? step - 2 : Math.max(step, 1), size);
    if (count && step > 36)
      chart.write(
        brief(count),
        (i + 0.5) * step - 1,
        height - size + (size > 18 ? 13 : -4),
        "center",
        "ink",
      );
  });
  let free = Infinity;
  for (const { name, bucket, into } of percentiles(counts).reverse()) {
    const x = (bucket + into) * step;
    pen.fillStyle = themed("accent");
    for (let y = -4; y < height; y += 6) pen.fillRect(Math.round(x) - 1, y, 1, 3);
    chart.write(name, (free = Math.min(x, free - 26)), -8, "center", "accent");
  }
}

/**
 * @param {HTMLElement} parent @param {string[]} labels of the buckets @param {string[]} times
 * @param {number[][]} columns the counts at each time
 */
function drawHeatMap(parent, labels, times, columns) {
  const most = greatest(columns.map(greatest)),
    rows = labels.length;
  const chart = new Chart(
    parent,
    Math.min(Math.max(rows * 13, 70), 220) + 42,
    columns.length,
    (i, up) => {
      const row = Math.floor(up * rows);
      return `until ${times[i]}  \u00b7  ${labels[row]}  \u00b7  ${grouped(columns[i][row])}`;
    },
  );
  const { pen, step, height } = chart,
    rise = height / rows,
    gap = step > 6 && rise > 6 ? 1 : 0;
  /**
   * Logarithmic, so that the rare outliers show.
   * @param {number} count
   */
  const colour = (count) => {
    const heat = most > 1 ? Math.log(count) / Math.log(most) : 1;
    return `hsl(${45 - 40 * heat} 85% ${isDark() ? 20 + 40 * heat : 86 - 44 * heat}%)`;
  };
  pen.fillStyle = themed("panel");
  pen.fillRect(0, 0, step * columns.length, height);
  columns.forEach((counts, i) =>
    counts.forEach((count, row) => {
      if (!count) return;
      pen.fillStyle = colour(count);
      pen.fillRect(
        i * step,
        height - (row + 1) * rise,
        Math.max(step - gap, 1),
        Math.max(rise - gap, 1),
      );
    }),
  );
  for (let row = 0; row < rows; row += Math.ceil(13 / rise))
    chart.write(lowerBoundOf(labels[row]), -8, height - (row + 0.5) * rise + 4, "right");
  chart.labelColumns(times, 0.5);
  chart.write("1", 0, -6, "left");
  for (let i = 0; i < 10; i++) {
    pen.fillStyle = colour(most ** (i / 9));
    pen.fillRect(12 + 8 * i, -14, 8, 8);
  }
  chart.write(`${grouped(most)} in an interval`, 98, -6, "left");
}

/**
 * @param {HTMLElement} parent
 * @param {string[]} times
 * @param {string[]} values "" where there is none
 */
function drawLine(parent, times, values) {
  const known = values.filter(Boolean).map(Number);
  const least = Math.min(0, -greatest(known.map((value) => -value))),
    most = Math.max(greatest(known), least + 1);
  const chart = new Chart(
    parent,
    140,
    values.length,
    (i) => `${times[i]}  \u00b7  ${values[i] || "no value"}`,
  );
  const { pen, step, height } = chart;
  chart.scale(least, most);
  chart.labelColumns(times, 0.5);
  pen.strokeStyle = pen.fillStyle = themed("cool");
  pen.lineWidth = 1.5;
  values.forEach((value, i) => {
    if (!value) return;
    const x = (i + 0.5) * step,
      y = (height * (most - Number(value))) / (most - least);
    if (values[i - 1]) pen.lineTo(x, y);
    else pen.moveTo(x, y);
    pen.fillRect(x - 2, y - 2, 4, 4);
  });
  pen.stroke();
}
