// Zoom and search for the SVG flame graph, which is complete without them.
"use strict";
const WIDTH = 1180,
  MARGIN = 10,
  CHARACTER_WIDTH = 7.25,
  SLACK = 0.002;
const [details, searchButton, drawing] = ["details", "search", "boxes"].map(
  (id) => /** @type {HTMLElement} */ (document.getElementById(id)),
);

const boxes = Array.from(drawing.children, (group) => {
  const [title, rect, label] = group.children,
    about = title.textContent || "";
  const [x, y, width] = ["x", "y", "width"].map((name) => Number(rect.getAttribute(name)));
  return { group, rect, label, x, y, width, about, name: about.slice(0, about.lastIndexOf(" (")) };
});

/** @typedef {typeof boxes[number]} Box */

/** @param {Box} box @param {number} x @param {number} width */
function place(box, x, width) {
  const room = Math.floor((width - 6) / CHARACTER_WIDTH);
  box.rect.setAttribute("x", String(x));
  box.rect.setAttribute("width", String(width));
  box.label.setAttribute("x", String(x + 3));
  box.label.textContent =
    room < 3 ? "" : box.name.length <= room ? box.name : box.name.slice(0, room - 2) + "..";
}

/** @param {Box} outer @param {Box} inner */
function holds(outer, inner) {
  return (
    outer.y >= inner.y &&
    outer.x <= inner.x + SLACK &&
    outer.x + outer.width >= inner.x + inner.width - SLACK
  );
}

/** @param {Box} focus */
function zoom(focus) {
  const scale = WIDTH / focus.width;
  for (const box of boxes) {
    if (holds(box, focus)) place(box, MARGIN, WIDTH);
    else if (holds(focus, box)) place(box, MARGIN + (box.x - focus.x) * scale, box.width * scale);
    else place(box, 0, 0);
  }
}

function search() {
  const text = prompt("Search for a name or a regular expression") || "";
  /** @param {string} name */
  let matches = (name) => name.includes(text);
  try {
    const pattern = new RegExp(text);
    matches = (name) => name.includes(text) || pattern.test(name);
  } catch {
    // What is no pattern is still a text.
  }
  let matched = 0,
    outermost = null;
  for (const box of boxes.slice(1)) {
    if (!box.group.classList.toggle("found", text !== "" && matches(box.name))) continue;
    if (outermost && holds(outermost, box)) continue;
    outermost = box;
    matched += box.width;
  }
  searchButton.textContent = text ? `Matched ${((100 * matched) / WIDTH).toFixed(1)}%` : "Search";
}

for (const box of boxes) {
  box.group.addEventListener("click", () => zoom(box));
  box.group.addEventListener("mouseover", () => (details.textContent = box.about));
}
searchButton.textContent = "Search";
searchButton.onclick = search;
addEventListener("keydown", (event) => {
  if (event.key === "/") search();
  if (event.key === "Escape") zoom(boxes[0]);
});
