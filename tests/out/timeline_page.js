// Drives the pages of timeline_test.c, with the pointer and the keys.

const laneOf = (name) => plot.lanes.find((lane) => lane.name === name);
const laneNames = () => plot.lanes.map(({ name }) => name).join();
const textOf = (id) => document.getElementById(id).textContent.replaceAll("  \u00b7  ", "|");
const currentRow = () => texts("tr.current td").join("|");
const stretch = () => `${Math.round(plot.from)}-${Math.round(plot.until)}`;

function send(Kind, name, x, y, more = {}) {
  const { left, top } = plot.canvas.getBoundingClientRect();
  plot.canvas.dispatchEvent(new Kind(name, { clientX: left + x, clientY: top + y, ...more }));
}

const placeOf = (lane, time, down = 12) => [
  plot.xOf(time),
  laneOf(lane).top - plot.frame.scrollTop + down,
];

function pointAt(...place) {
  send(PointerEvent, "pointermove", ...placeOf(...place));
  return textOf("details").replace(/^[\d.]+\|/, "");
}

function dragFrom(start, end, more) {
  send(PointerEvent, "pointerdown", ...start, more);
  send(PointerEvent, "pointermove", ...end, more);
  send(PointerEvent, "pointerup", ...end, more);
}

const clickAt = (place, more) => dragFrom(place, place, more);

// How often a frame calls a method, whose arguments go to `see`.
function callsInFrame(owner, method, see = () => {}) {
  const original = owner[method];
  let count = 0;
  owner[method] = (...values) => (count++, see(...values), original.apply(owner, values));
  drawNow();
  delete owner[method];
  return count;
}

function isPainted(colour, ...place) {
  drawNow();
  const found = plot.pen.getImageData(...placeOf(...place), 1, 1).data.join();
  plot.pen.fillStyle = colour;
  plot.pen.fillRect(0, 0, 1, 1);
  return found === plot.pen.getImageData(0, 0, 1, 1).data.join();
}

function lanesAndCursor() {
  say(textOf("total"), laneNames(), document.images.length, textOf("notes"));
  say(pointAt("CPU 0", 1500), "/", currentRow());
  say(pointAt("other-8", 3400), "/", pointAt("other-8", 8500), "/", pointAt("CPU 0", 2250, 2));
  say(pointAt("app-7", 1100, 32), "/", pointAt("app-7", 1500, 47));
  say(pointAt("other-8", 5100), "/", currentRow());
  say(
    isPainted(spanColour(RUNNABLE), "other-8", 3900, 16),
    isPainted(spanColour(BLOCKED), "other-8", 9900),
  );
  callsInFrame(plot, "drawArrow", (x0, y0, x1, y1) =>
    say(
      Math.round(plot.timeAt(x0)),
      plot.find(x0, y0).lane.name,
      "->",
      Math.round(plot.timeAt(x1)),
      plot.find(x1, y1).lane.name,
    ),
  );
  press("w");
  say(callsInFrame(plot, "drawArrow"));
}

function zoomAndMarkers() {
  clickAt(placeOf("app-7", 3020));
  say(...texts("tr.a td:nth-child(4)"));
  clickAt(placeOf("other-8", 6980), { shiftKey: true });
  say(textOf("marker-a"), textOf("gap"));
  press("z");
  say(stretch());
  press("ArrowRight");
  press("+");
  say(stretch());
  press("Escape");
  send(WheelEvent, "wheel", ...placeOf("CPU 0", 0), { deltaY: -200 });
  say(stretch());
  dragFrom([900, 100], [900 - plot.width / 2, 100]);
  say(Math.round(plot.from / 100));
  press("Escape");
  dragFrom([plot.xOf(2000), 10], [plot.xOf(4000), 10]);
  say(Math.round(plot.from / 100), Math.round(plot.until / 100));
  send(MouseEvent, "dblclick", ...placeOf("other-8", 3500));
  say(textOf("gap"));
  press("c");
  all("#rows tr")
    .find((row) => row.textContent.includes("sched_waking"))
    .click();
  press("ArrowDown");
  say(textOf("marker-a"), textOf("gap"));
}

function searchAndFilters() {
  const listed = () => timeline.listed.length;
  type("inner|img");
  say(textOf("matched"), isPainted(matchColour(), "app-7", 1780, 42));
  for (const key of "nnN") press(key);
  say(textOf("matched"), currentRow());
  document.getElementById("only").click();
  say(listed(), all("#rows tr").length);
  type("^other$");
  say(textOf("matched"));
  type("");
  type("^oth", "tasks");
  say(listed(), laneNames());
  type("", "tasks");
  all("#cpus input")[1].click();
  say(listed(), laneNames());
  all("#kinds label")
    .find((label) => label.textContent.startsWith("sched_switch"))
    .firstChild.click();
  say(listed(), textOf("shown"));
  clickAt([20, laneOf("app-7").top + 5]);
  say(laneOf("app-7").height === laneOf("other-8").height);
}

function manyEvents() {
  say(
    textOf("total"),
    all("#rows tr").length < 20,
    callsInFrame(plot.pen, "fillRect") < 20 * plot.width,
  );
  list.frame.scrollTop = 1e9;
  list.frame.dispatchEvent(new Event("scroll"));
  say(texts("#rows tr:last-child td")[0]);
  type("n=77777 ");
  press("n");
  for (let i = 0; i < 16; i++) press("+");
  say(textOf("matched"), currentRow(), callsInFrame(plot, "drawArrow") > 0);
}

function sampledStacks() {
  type("^main$");
  press("n");
  say(
    textOf("event").split("\n").includes("main"),
    plot.lanes.some(({ rows }) => rows.length > 3),
  );
}
