// What a test needs to act as a page's user, and to report what it saw.
"use strict";

function say(...words) {
  const { dataset } = document.documentElement;
  dataset.said = (dataset.said || "") + encodeURIComponent(`${words.join(" ")}\n`);
}

const press = (key) =>
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const texts = (selector, within = document) =>
  all(selector, within).map((found) => found.textContent);

function type(text, id = "search") {
  const box = document.getElementById(id);
  box.value = text;
  box.dispatchEvent(new Event("input"));
}

function choose(menu, index) {
  menu.selectedIndex = index;
  menu.dispatchEvent(new Event("change"));
}

addEventListener("error", ({ message, lineno }) => say(message, "at line", lineno));
// The browser prints the whole document when it is done, and the data can be large.
addEventListener("load", () => document.getElementById("data")?.remove());
