// Serves the controls, the pointer and the keys.
const HINT =
  "Wheel zooms, drag pans, a drag in the ruler zooms to it. " +
  "Click sets marker A, Shift-click B, double-click both.";
const SNAP = 5,
  LEAST_DRAG = 4; // pixels
const timeline = new Timeline(pageData()),
  plot = new Plot(timeline),
  list = new EventList(timeline, markEvent);
/** @type {Set<number>} */
const hiddenCpus = new Set(),
  hiddenNames = new Set();
/**
 * @type {{ x: number, y: number, time: number, scrolled: number, isInRuler: boolean, hasMoved:
 *   boolean } | null}
 */
let drag = null;
let onlyMatches = false,
  isDrawDue = false;

function drawNow() {
  isDrawDue = false;
  plot.draw();
  input("reset").disabled = plot.until - plot.from >= timeline.length;
  const { listed, events } = timeline,
    hidden = events.count - listed.length;
  $("shown").textContent = [
    plot.arrowsInView && `Zoom in to see ${counted(plot.arrowsInView, "wake-up")}`,
    hidden && `${counted(hidden, "event")} filtered out`,
  ]
    .filter(Boolean)
    .join("  \u00b7  ");
}

function redraw() {
  if (!isDrawDue) requestAnimationFrame(() => isDrawDue && drawNow());
  isDrawDue = true;
}

/** @param {number} from @param {number} until */
function showStretch(from, until) {
  plot.show(from, until);
  const { time } = timeline.events;
  if (!(time[list.current] >= plot.from && time[list.current] <= plot.until))
    list.follow(timeline.nearestEvent(timeline.listed, (plot.from + plot.until) / 2));
  redraw();
}

const showAll = () => showStretch(0, timeline.length);
/** @param {number} nanoseconds */
const pan = (nanoseconds) => showStretch(plot.from + nanoseconds, plot.until + nanoseconds);

/** @param {number} factor */
function zoom(factor) {
  const inView = [plot.cursor, plot.markers[0]].find(
    (time) => time !== null && time >= plot.from && time <= plot.until,
  );
  plot.zoom(factor, inView ?? (plot.from + plot.until) / 2);
  pan(0);
}

// Markers

/** @param {number} marker @param {number | null} time */
function setMarker(marker, time, event = -1) {
  plot.markers[marker] =
    time === null ? null : Math.min(Math.max(Math.round(time), 0), timeline.length);
  list.marked[marker] = event;
  const [a, b] = plot.markers;
  $("marker-a").textContent = `A ${a === null ? "click to set" : timeline.timestamp(a)}`;
  $("marker-b").textContent = `B ${b === null ? "Shift-click to set" : timeline.timestamp(b)}`;
  $("gap").textContent = a === null || b === null ? "" : `B \u2212 A = ${duration(b - a)}`;
  $("fit").hidden = a === null || b === null;
  $("clear").hidden = a === null && b === null;
  if (marker === 0) showWholeEvent(event);
  list.draw();
  redraw();
}

/**
 * What a row has no room for.
 * @param {number} event
 */
function showWholeEvent(event) {
  const text = event < 0 ? "" : timeline.strings[timeline.events.text[event]],
    stack = event < 0 ? [] : timeline.stackOf(event);
  $("event").textContent = (text === stack[0] ? stack : [text, ...stack]).join("\n");
  $("event").hidden = stack.length < 2 && text.length < 60 && !text.includes("\n");
}

/**
 * Puts a marker on an event, and brings both into view.
 * @param {number} event
 * @param {number} marker
 */
function markEvent(event, marker) {
  const time = timeline.events.time[event],
    lane = timeline.taskLanes[timeline.events.task[event]],
    { frame } = plot;
  setMarker(marker, time, event);
  list.follow(event, false);
  if (time < plot.from || time > plot.until) pan(time - (plot.from + plot.until) / 2);
  if (lane.isShown)
    frame.scrollTop = Math.min(
      lane.top - RULER - LANE_GAP,
      Math.max(frame.scrollTop, lane.top + 2 * MAIN_ROW - plot.height),
    );
}

/**
 * Takes marker A to the next or the previous of some events.
 * @param {Uint32Array} events
 * @param {number} direction
 */
function step(events, direction) {
  const { time } = timeline.events,
    [from] = list.marked,
    now = plot.markers[0] ?? (direction > 0 ? plot.from : plot.until + 1);
  const position = firstWhere(events.length, (i) =>
    from < 0 ? time[events[i]] >= now : events[i] >= from + Number(direction > 0),
  );
  const next = (position - Number(direction < 0) + events.length) % events.length;
  if (!events.length) return;
  markEvent(events[next], 0);
  if (events === timeline.matches)
    $("matched").textContent = `${grouped(next + 1)} of ${grouped(events.length)}`;
}

function zoomToMarkers() {
  const [a, b] = plot.markers;
  if (a === null || b === null) return;
  const margin = Math.abs(b - a) / 20;
  showStretch(Math.min(a, b) - margin, Math.max(a, b) + margin);
}

function clearMarkers() {
  setMarker(0, null);
  setMarker(1, null);
}

// The pointer

/**
 * The event nearest to a time, in a lane if that has any.
 * @param {Lane | undefined} lane
 * @param {number} time
 */
const eventNear = (lane, time) =>
  timeline.nearestEvent(lane?.events.length ? lane.events : timeline.listed, time);

/** @param {number} span @param {Lane} lane */
function describeSpan(span, lane) {
  const { kind, cpu, lasted } = timeline.spans,
    name = timeline.spanName(span, lane),
    what = KIND_NAMES[kind[span]];
  return [
    duration(lasted[span]),
    name,
    name !== what && what,
    lane.cpu < 0 && cpu[span] >= 0 && `on CPU ${cpu[span]}`,
  ];
}

/** @param {MouseEvent} pointer */
function point({ offsetX, offsetY }) {
  const { lane, span } = plot.find(offsetX, offsetY),
    isInPlot = offsetX >= GUTTER;
  const time = Math.min(plot.timeAt(offsetX), plot.until);
  plot.cursor = isInPlot ? time : null;
  plot.pointedLane = lane;
  plot.canvas.style.cursor = isInPlot ? "crosshair" : lane?.rows.length ? "pointer" : "";
  const about = !lane
    ? []
    : span >= 0
      ? describeSpan(span, lane)
      : isInPlot
        ? []
        : [
            lane.busy && `ran for ${duration(lane.busy)}`,
            counted(lane.events.length, "event"),
            lane.rows.length && "click to fold or unfold its calls",
          ];
  $("details").textContent = lane
    ? [isInPlot && timeline.timestamp(time), lane.name, ...about].filter(Boolean).join("  \u00b7  ")
    : HINT;
  if (isInPlot) list.follow(eventNear(lane, time));
  redraw();
}

/** @param {MouseEvent} pointer */
function click({ offsetX, offsetY, shiftKey }) {
  const { lane } = plot.find(offsetX, offsetY),
    time = plot.timeAt(offsetX),
    event = eventNear(lane, time);
  if (offsetX < GUTTER) {
    if (lane) lane.isOpen = !lane.isOpen;
    layOut();
  } else if (Math.abs(timeline.events.time[event] - time) <= SNAP * plot.grain) {
    setMarker(Number(shiftKey), timeline.events.time[event], event);
  } else {
    setMarker(Number(shiftKey), time);
  }
}

/** @param {MouseEvent} pointer */
function move(pointer) {
  const { offsetX, offsetY } = pointer;
  if (drag && Math.hypot(offsetX - drag.x, offsetY - drag.y) >= LEAST_DRAG) drag.hasMoved = true;
  if (!drag?.hasMoved) {
    point(pointer);
  } else if (drag.isInRuler) {
    setMarker(0, drag.time);
    setMarker(1, plot.timeAt(offsetX));
  } else {
    plot.frame.scrollTop = drag.scrolled + drag.y - offsetY;
    pan(drag.time - plot.timeAt(offsetX));
  }
}

plot.canvas.addEventListener(
  "pointerdown",
  ({ button, pointerId, isTrusted, offsetX: x, offsetY: y }) => {
    if (button !== 0) return;
    if (isTrusted) plot.canvas.setPointerCapture(pointerId);
    drag = {
      x,
      y,
      time: plot.timeAt(x),
      scrolled: plot.frame.scrollTop,
      isInRuler: y < RULER,
      hasMoved: false,
    };
  },
);
plot.canvas.addEventListener("pointermove", move);
plot.canvas.addEventListener("pointerup", (pointer) => {
  if (drag && !drag.hasMoved) click(pointer);
  else if (drag?.isInRuler) zoomToMarkers();
  drag = null;
});
plot.canvas.addEventListener("pointercancel", () => (drag = null));
plot.canvas.addEventListener("pointerleave", () => {
  Object.assign(plot, { cursor: null, pointedLane: undefined });
  const [a] = plot.markers;
  if (a !== null && a >= plot.from && a <= plot.until)
    list.follow(list.marked[0] < 0 ? eventNear(undefined, a) : list.marked[0]);
  $("details").textContent = HINT;
  redraw();
});
plot.canvas.addEventListener("dblclick", ({ offsetX, offsetY }) => {
  const { span } = plot.find(offsetX, offsetY);
  if (span < 0) return;
  setMarker(0, timeline.startOf(span));
  setMarker(1, timeline.spans.end[span]);
});
plot.canvas.addEventListener(
  "wheel",
  (wheel) => {
    const { offsetX, deltaX, deltaY, deltaMode, shiftKey } = wheel,
      pixels = deltaMode ? 30 : 1;
    if (offsetX < GUTTER) return; // over the names it scrolls
    wheel.preventDefault();
    if (shiftKey || Math.abs(deltaX) > Math.abs(deltaY))
      pan((deltaX || deltaY) * pixels * plot.grain);
    else plot.zoom(2 ** ((-deltaY * pixels) / 200), plot.timeAt(offsetX));
    point(wheel);
  },
  { passive: false },
);

// Filters and search

function layOut() {
  plot.layOut();
  drawNow();
}

function applyFilters() {
  const [search, task] = ["search", "tasks"].map((id) =>
    input(id).value ? matcher(input(id).value) : null,
  );
  timeline.apply({ task, search, onlyMatches, hiddenCpus, hiddenNames });
  const { length } = timeline.matches;
  $("matched").textContent = !search ? "" : length ? counted(length, "event") : "No event matches";
  input("next").disabled = input("previous").disabled = !length;
  list.follow(Math.max(list.current, 0));
  layOut();
}

/**
 * @param {string} id of a menu
 * @param {Set<number>} hidden
 * @param {[number, string, string][]} choices a value, its name and a remark
 */
function offerChoices(id, hidden, choices) {
  const menu = /** @type {HTMLElement} */ ($(id).lastElementChild),
    buttons = ["All", "None"].map((name) => element("button", name, menu));
  const boxes = choices.map(([, name, remark]) => {
    const label = element("label", "", menu),
      box = Object.assign(element("input", "", label), { type: "checkbox", checked: true });
    label.append(name);
    element("span", remark, label, "faint");
    return box;
  });
  const apply = () => {
    choices.forEach(([value], i) => (boxes[i].checked ? hidden.delete(value) : hidden.add(value)));
    $(id).classList.toggle("narrowed", hidden.size > 0);
    applyFilters();
  };
  buttons.forEach(
    (button, i) =>
      (button.onclick = () => {
        for (const box of boxes) box.checked = i === 0;
        apply();
      }),
  );
  menu.onchange = apply;
  $(id).hidden = choices.length < 2;
  addEventListener(
    "pointerdown",
    (pointer) => pointer.composedPath().includes($(id)) || $(id).removeAttribute("open"),
  );
}

function showTheme() {
  const kinds = [...KIND_NAMES.keys()].filter((kind) => timeline.hasKind[kind]);
  plot.readTheme();
  legend(
    kinds.map((kind) => [KIND_NAMES[kind], kind === SLEEPING ? plot.theme.line : spanColour(kind)]),
  );
  layOut();
}

bindKeys(
  {
    "+": () => zoom(2),
    "=": () => zoom(2),
    "-": () => zoom(0.5),
    ArrowLeft: () => pan((plot.from - plot.until) / 5),
    ArrowRight: () => pan((plot.until - plot.from) / 5),
    ArrowUp: () => step(timeline.listed, -1),
    ArrowDown: () => step(timeline.listed, 1),
    Escape: showAll,
    n: () => $("next").click(),
    N: () => $("previous").click(),
    a: () => list.current >= 0 && markEvent(list.current, 0),
    b: () => list.current >= 0 && markEvent(list.current, 1),
    c: clearMarkers,
    z: zoomToMarkers,
    w: () => $("arrows").click(),
  },
  plot.frame,
);
$("search").oninput = $("tasks").oninput = applyFilters;
$("search").onkeydown = ({ key }) => void (key === "Enter" && $("next").click());
$("next").onclick = () => step(timeline.matches, 1);
$("previous").onclick = () => step(timeline.matches, -1);
$("reset").onclick = showAll;
$("fit").onclick = zoomToMarkers;
$("clear").onclick = clearMarkers;
toggle("only", (pressed) => {
  onlyMatches = pressed;
  applyFilters();
});
toggle("arrows", (pressed) => {
  plot.showsArrows = pressed;
  redraw();
});
plot.frame.onscroll = redraw;
offerChoices(
  "cpus",
  hiddenCpus,
  timeline.cpuLanes.filter(Boolean).map(({ cpu, name }) => [cpu, name, ""]),
);
offerChoices(
  "kinds",
  hiddenNames,
  [...timeline.counts]
    .sort((a, b) => b[1] - a[1])
    .map(([name, count]) => [name, timeline.strings[name], grouped(count)]),
);

document.title = $("title").textContent = timeline.title;
$("total").textContent =
  `${counted(timeline.events.count, "event")} in ${duration(timeline.length, 4)}`;
$("notes").textContent = timeline.notes.join("\n");
$("notes").hidden = !timeline.notes.length;
$("arrows").hidden = !timeline.wakeups.count;
$("details").textContent = HINT;
$("data").remove();
clearMarkers();
followTheme(showTheme);
applyFilters();
new ResizeObserver(() => {
  list.follow(list.current, false);
  layOut();
}).observe(plot.frame);
