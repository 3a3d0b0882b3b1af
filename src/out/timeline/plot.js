// Draws the lanes that are on the screen. The work grows with the pixels, not with the events.
const GUTTER = 200,
  RULER = 24,
  MAIN_ROW = 18,
  TICK_ROW = 7,
  NESTED_ROW = 15,
  LANE_GAP = 5;
const SHORTEST_VIEW = 20,
  MOST_ARROWS = 200;

// The hue and saturation of each kind of span. Sampled frames are as in the flame graph.
const KIND_COLOURS = [
  [135, 42],
  [45, 95],
  [2, 75],
  [220, 6],
  [335, 85],
  [272, 60],
  [172, 45],
  [203, 65],
  [18, 85],
  [203, 65],
];

/** @param {number} kind @param {number} shade from 0 to 1, which tells names apart */
function spanColour(kind, shade = 0) {
  const [hue, saturation] = KIND_COLOURS[kind],
    isIrq = kind === HARD_IRQ || kind === SOFT_IRQ;
  return isIrq
    ? `hsl(${hue} ${saturation}% ${isDark() ? 62 : 48}%)`
    : pastel(hue + 20 * shade, saturation, shade);
}

class Plot {
  /** @param {Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    this.frame = $("plot");
    this.canvas = /** @type {HTMLCanvasElement} */ ($("canvas"));
    this.pen = penOf(this.canvas);
    this.from = 0;
    this.until = timeline.length;
    /** @type {Lane[]} */ this.lanes = [];
    /** @type {(number | null)[]} */ this.markers = [null, null];
    /**
     * The time under the pointer.
     * @type {number | null}
     */
    this.cursor = null;
    /** @type {Lane | undefined} */ this.pointedLane = undefined;
    this.showsArrows = true;
    this.arrowsInView = 0;
    this.width = this.height = this.scrolled = this.characterWidth = 0;
    /** @type {Map<number, string>} */ this.colours = new Map();
    /** @type {Record<string, string>} */ this.theme = {};
  }

  readTheme() {
    this.colours.clear();
    for (const name of ["paper", "ink", "faint", "line", "panel", "accent", "a", "b"])
      this.theme[name] = themed(name);
    this.theme.match = matchColour();
  }

  layOut() {
    let top = RULER + LANE_GAP;
    this.lanes = this.timeline.lanes.filter((lane) => lane.isShown);
    this.lanes.forEach((lane, i) => {
      if (i > 0 && lane.cpu < 0 && this.lanes[i - 1].cpu >= 0) top += 2 * LANE_GAP;
      lane.top = top;
      lane.height =
        MAIN_ROW + TICK_ROW + (lane.isOpen ? lane.rows.length * NESTED_ROW + 2 : 0) + LANE_GAP;
      top += lane.height;
    });
    $("extent").style.height = `${Math.max(top, this.frame.clientHeight)}px`;
    this.width = Math.max(this.frame.clientWidth - GUTTER - 8, 1);
    this.height = this.frame.clientHeight;
  }

  /** Nanoseconds for a pixel. */
  get grain() {
    return (this.until - this.from) / this.width;
  }

  /** @param {number} time */
  xOf(time) {
    return GUTTER + (time - this.from) / this.grain;
  }

  /** @param {number} x */
  timeAt(x) {
    return this.from + (x - GUTTER) * this.grain;
  }

  /**
   * Shows as much of a stretch as there is.
   * @param {number} from
   * @param {number} until
   */
  show(from, until) {
    const { length } = this.timeline,
      size = Math.min(Math.max(until - from, SHORTEST_VIEW), length);
    this.from = Math.min(Math.max((from + until - size) / 2, 0), length - size);
    this.until = this.from + size;
  }

  /** @param {number} factor above 1 zooms in @param {number} time stays where it is */
  zoom(factor, time) {
    const limited = Math.min(factor, (this.until - this.from) / SHORTEST_VIEW);
    this.show(time - (time - this.from) / limited, time + (this.until - time) / limited);
  }

  /**
   * The lane at a point, and the span there or -1.
   * @param {number} x
   * @param {number} y
   */
  find(x, y) {
    const down = y + this.frame.scrollTop;
    const lane =
      y < RULER
        ? undefined
        : this.lanes.find(({ top, height }) => down >= top && down < top + height);
    if (!lane || x < GUTTER) return { lane, span: -1 };
    const into = down - lane.top,
      row = Math.floor((into - MAIN_ROW - TICK_ROW - 1) / NESTED_ROW);
    const tracks =
      into < MAIN_ROW / 2
        ? [lane.hardIrqs, lane.softIrqs, lane.states]
        : into < MAIN_ROW
          ? [lane.states]
          : lane.isOpen && lane.rows[row]
            ? [lane.rows[row]]
            : [];
    return {
      lane,
      span:
        tracks
          .map((track) => this.timeline.spanAt(track, this.timeAt(x), this.grain))
          .find((span) => span >= 0) ?? -1,
    };
  }

  /** @param {number} span @param {Lane} lane */
  colourOf(span, lane) {
    const {
      spans: { kind, name, task },
      isMatch,
      passesTask,
      strings,
      tasks,
    } = this.timeline;
    const isByTask = kind[span] === RUNNING && lane.cpu >= 0;
    if (isMatch[isByTask ? tasks.name[task[span]] : name[span]]) return this.theme.match;
    if (!passesTask[task[span]] || kind[span] === SLEEPING) return this.theme.line;
    const key = isByTask ? -task[span] : name[span] * KIND_COLOURS.length + kind[span];
    let colour = this.colours.get(key);
    if (!colour) {
      colour = isByTask
        ? pastel((task[span] * 137.5 + 70) % 360, 55, 0.4)
        : spanColour(kind[span], name[span] && shadeOf(strings[name[span]]));
      this.colours.set(key, colour);
    }
    return colour;
  }

  /**
   * @param {string} text
   * @param {number} x
   * @param {number} y
   * @param {number} width
   * @param {string} colour
   */
  write(text, x, y, width, colour) {
    const room = Math.floor(width / this.characterWidth);
    this.pen.fillStyle = colour;
    if (room >= 3)
      this.pen.fillText(
        text.length <= room ? text : `${text.slice(0, room - 1)}\u2026`,
        x,
        y,
        width,
      );
  }

  /**
   * Divides a track's pixels among its spans. A pixel goes to the span at its middle, so colours
   * appear in their true shares; `covers` is false for one that holds only shorter spans.
   * @param {number[]} track
   * @param {(span: number, x: number, size: number, covers: boolean) => void} visit
   */
  eachPiece(track, visit) {
    const { from, grain, width } = this;
    const { end, lasted } = this.timeline.spans;
    for (let x = 0, at = 0; x < width;) {
      const left = from + x * grain,
        middle = left + grain / 2;
      at = firstReaching(track, end, left, at);
      if (at === track.length) break;
      const firstX = Math.floor((end[track[at]] - lasted[track[at]] - from) / grain);
      if (firstX > x) {
        x = firstX;
        continue;
      }
      const later = firstReaching(track, end, middle, at);
      const covers = later < track.length && end[track[later]] - lasted[track[later]] <= middle;
      const span = track[covers ? later : at];
      const size = Math.max(
        covers ? Math.min(Math.round((end[span] - from) / grain), width) - x : 0,
        1,
      );
      visit(span, x, size, covers);
      x += size;
    }
  }

  /**
   * Changing the pen is what takes time, so the pieces are gathered by their look first.
   * @param {number[]} track @param {Lane} lane @param {number} y @param {number} height
   */
  drawSpans(track, lane, y, height) {
    const { pen, timeline } = this;
    /**
     * Pale and solid pieces by colour, as x, size and inset.
     * @type {Map<string, number[]>[]}
     */
    const looks = [new Map(), new Map()];
    /** @type {number[][]} */
    const labels = [];
    this.eachPiece(track, (span, x, size, covers) => {
      const colour = this.colourOf(span, lane),
        byColour = looks[Number(covers)];
      const inset = timeline.spans.kind[span] === SLEEPING ? height / 2 - 1 : 0;
      const pieces = byColour.get(colour) || [],
        last = pieces.length - 3;
      if (last < 0) byColour.set(colour, pieces);
      if (
        size === 1 &&
        last >= 0 &&
        pieces[last] + pieces[last + 1] === x &&
        pieces[last + 2] === inset
      )
        pieces[last + 1]++;
      else pieces.push(x, size > 4 && !inset ? size - 0.5 : size, inset);
      if (size > 28 && !inset && height >= NESTED_ROW - 1) labels.push([span, x, size]);
    });
    looks.forEach((byColour, isSolid) => {
      pen.globalAlpha = isSolid ? 1 : 0.45;
      for (const [colour, pieces] of byColour) {
        pen.fillStyle = colour;
        for (let i = 0; i < pieces.length; i += 3)
          pen.fillRect(
            GUTTER + pieces[i],
            y + pieces[i + 2],
            pieces[i + 1],
            height - 2 * pieces[i + 2],
          );
      }
    });
    for (const [span, x, size] of labels)
      this.write(
        timeline.spanName(span, lane),
        GUTTER + x + 4,
        y + height / 2 + 4,
        size - 7,
        this.theme.ink,
      );
  }

  /** @param {number[]} track @param {number} y @param {number} height @param {string} colour */
  drawTicks(track, y, height, colour) {
    const { pen, from, grain, width } = this,
      { time } = this.timeline.events;
    let runStart = 0,
      x = 0;
    pen.fillStyle = colour;
    for (let at = 0; x <= width; x++) {
      const left = from + x * grain;
      at = firstReaching(track, time, left, at);
      const next = at < track.length ? Math.floor((time[track[at]] - from) / grain) : Infinity;
      if (next <= x) continue;
      pen.fillRect(GUTTER + runStart, y, x - runStart, height);
      runStart = x = next;
    }
    if (runStart <= width) pen.fillRect(GUTTER + runStart, y, x - runStart, height);
  }

  /** @param {Lane} lane */
  drawLane(lane) {
    const { pen, theme } = this,
      y = lane.top - this.scrolled,
      hasStates = lane.states.length > 0;
    pen.fillStyle = theme.panel;
    pen.fillRect(GUTTER, y, this.width, MAIN_ROW);
    this.drawSpans(lane.states, lane, y, MAIN_ROW);
    const [tickTop, tickHeight] = hasStates
      ? [y + MAIN_ROW + 1, TICK_ROW - 3]
      : [y + 4, MAIN_ROW - 8];
    this.drawTicks(lane.events, tickTop, tickHeight, theme.faint);
    this.drawTicks(lane.matches, tickTop - 1, tickHeight + 4, theme.accent);
    this.drawSpans(lane.softIrqs, lane, y, 4);
    this.drawSpans(lane.hardIrqs, lane, y, 6);
    (lane.isOpen ? lane.rows : []).forEach((track, row) => {
      const top = y + MAIN_ROW + TICK_ROW + 1 + row * NESTED_ROW;
      if (top > 0 && top < this.height) this.drawSpans(track, lane, top, NESTED_ROW - 1);
    });
    const busy =
      hasStates || (lane.cpu >= 0 && this.timeline.hasKind[RUNNING])
        ? `${Math.round((100 * lane.busy) / this.timeline.length)}%`
        : "";
    const labelY = Math.min(Math.max(y, RULER + 2), y + lane.height - MAIN_ROW - LANE_GAP) + 13;
    if (lane.rows.length) this.write(lane.isOpen ? "\u25be" : "\u25b8", 5, labelY, 30, theme.faint);
    this.write(
      lane.name,
      16,
      labelY,
      GUTTER - 24 - busy.length * this.characterWidth,
      lane === this.pointedLane ? theme.accent : theme.ink,
    );
    this.write(busy.padStart(4), GUTTER - 6 - 4 * this.characterWidth, labelY, 40, theme.faint);
  }

  /** @param {Lane} lane */
  middleOf(lane) {
    return lane.top - this.scrolled + MAIN_ROW / 2;
  }

  /** @param {Lane} lane */
  isOnScreen(lane) {
    return this.middleOf(lane) > RULER - MAIN_ROW / 2 && this.middleOf(lane) < this.height;
  }

  /**
   * Where an arrow ends: in the task's lane or its CPU's, and on the screen if it can.
   * @param {number} task @param {number} cpu
   */
  anchor(task, cpu) {
    const lanes = [this.timeline.taskLanes[task], this.timeline.cpuLanes[cpu]].filter(
      (lane) => lane?.isShown,
    );
    return lanes.find((lane) => this.isOnScreen(lane)) || lanes[0];
  }

  // When there are too many to tell apart, only those of the task under the pointer are drawn.
  drawArrows() {
    const {
      pen,
      timeline: {
        passesTask,
        wakeups: { count, time, lasted, cpu, runCpu, waker, woken },
      },
    } = this;
    const first = firstWhere(count, (i) => time[i] >= this.from),
      last = firstWhere(count, (i) => time[i] > this.until);
    const only = last - first > MOST_ARROWS ? this.pointedLane?.task : undefined,
      wanted = [];
    this.arrowsInView = last - first;
    if (last - first > MOST_ARROWS * 500) return;
    for (let i = Math.max(first - MOST_ARROWS, 0); i < last && wanted.length <= MOST_ARROWS; i++)
      if (
        time[i] + lasted[i] >= this.from &&
        (passesTask[waker[i]] || passesTask[woken[i]]) &&
        (!only || only === waker[i] || only === woken[i])
      )
        wanted.push(i);
    if (wanted.length > MOST_ARROWS) return;
    this.arrowsInView = only ? last - first : 0;
    pen.strokeStyle = pen.fillStyle = this.theme.ink;
    pen.globalAlpha = wanted.length > 40 ? 0.4 : 0.75;
    for (const i of wanted) {
      const source = this.anchor(waker[i], cpu[i]),
        target = this.anchor(woken[i], runCpu[i]);
      if (!source || !target || source === target) continue;
      if (!this.isOnScreen(source) && !this.isOnScreen(target)) continue;
      this.drawArrow(
        this.xOf(time[i]),
        this.middleOf(source),
        this.xOf(time[i] + lasted[i]),
        this.middleOf(target),
      );
    }
    pen.globalAlpha = 1;
  }

  /** @param {number} x0 @param {number} y0 @param {number} x1 @param {number} y1 */
  drawArrow(x0, y0, x1, y1) {
    const { pen } = this,
      angle = Math.atan2(y1 - y0, x1 - x0);
    pen.beginPath();
    pen.moveTo(x0, y0);
    pen.lineTo(x1, y1);
    pen.stroke();
    pen.beginPath();
    pen.moveTo(x1, y1);
    for (const side of [-0.4, 0.4])
      pen.lineTo(x1 - 8 * Math.cos(angle + side), y1 - 8 * Math.sin(angle + side));
    pen.fill();
    pen.fillRect(x0 - 1.5, y0 - 1.5, 3, 3);
  }

  /** Round times from the start, with room for their labels. */
  graduations() {
    const least = Math.max(
        this.grain * (this.until / (this.until - this.from) > 1e4 ? 130 : 90),
        1,
      ),
      power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((times) => times * power >= least) || 10),
      first = Math.ceil(this.from / step);
    return Array.from(
      { length: Math.floor(this.until / step) - first + 1 },
      (_, i) => (first + i) * step,
    );
  }

  drawRuler() {
    const { pen, theme } = this;
    pen.fillStyle = theme.paper;
    pen.fillRect(0, 0, this.frame.clientWidth, RULER);
    pen.fillStyle = theme.line;
    pen.fillRect(0, RULER - 1, this.frame.clientWidth, 1);
    for (const time of this.graduations()) {
      pen.fillStyle = theme.faint;
      pen.fillRect(Math.round(this.xOf(time)), 8, 1, RULER - 9);
      this.write(time ? duration(time) : "0", this.xOf(time) + 4, 17, 130, theme.faint);
    }
    this.write(
      `${duration(Math.round(this.until - this.from), 3)} in view`,
      16,
      17,
      GUTTER - 24,
      theme.faint,
    );
  }

  drawMarkers() {
    const { pen, theme, height } = this,
      xs = this.markers.map((time) => (time === null ? NaN : Math.round(this.xOf(time))));
    const [left, right] = xs.map((x) => Math.min(Math.max(x, 0), GUTTER + this.width + 8));
    pen.fillStyle = theme.b;
    pen.globalAlpha = 0.08;
    pen.fillRect(left, RULER, right - left, height);
    pen.globalAlpha = 1;
    xs.forEach((x, i) => {
      pen.fillStyle = i ? theme.b : theme.a;
      pen.fillRect(x, 4, 1, height);
      pen.fillRect(x - 7, 4, 15, 16);
      this.write("AB"[i], x - 3, 16, 30, theme.paper);
    });
    pen.fillStyle = theme.faint;
    if (this.cursor !== null) pen.fillRect(Math.round(this.xOf(this.cursor)), RULER, 0.5, height);
  }

  /**
   * Keeps a drawing out of the names.
   * @param {() => void} draw
   */
  besideGutter(draw) {
    this.pen.save();
    this.pen.beginPath();
    this.pen.rect(GUTTER - 7, 0, this.width + 15, this.height);
    this.pen.clip();
    draw();
    this.pen.restore();
  }

  draw() {
    const { pen } = this;
    this.scrolled = Math.round(this.frame.scrollTop);
    this.arrowsInView = 0;
    fitCanvas(pen, this.frame.clientWidth, this.height);
    pen.font = "11px ui-monospace, monospace";
    this.characterWidth = pen.measureText("m").width;
    for (const lane of this.lanes)
      if (lane.top + lane.height > this.scrolled && lane.top < this.scrolled + this.height)
        this.drawLane(lane);
    if (this.showsArrows) this.besideGutter(() => this.drawArrows());
    this.drawRuler();
    this.besideGutter(() => this.drawMarkers());
  }
}
