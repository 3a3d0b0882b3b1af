// What every page uses. Names reach a page only as text: nothing here or there sets innerHTML.
"use strict";

/** @param {string} id */
const $ = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} id */
const input = (id) => /** @type {HTMLInputElement} */ ($(id));
/** @param {Element} canvas */
const penOf = (canvas) =>
  /** @type {CanvasRenderingContext2D} */ (
    /** @type {HTMLCanvasElement} */ (canvas).getContext("2d")
  );
const pageData = () => JSON.parse($("data").textContent || "");

/**
 * Adds an element that holds a text.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} text @param {Element} parent
 */
function element(tag, text, parent, className = "") {
  const made = parent.appendChild(document.createElement(tag));
  made.textContent = text;
  if (className) made.className = className;
  return made;
}

/** @param {number} number */
const grouped = (number) => number.toLocaleString("en-US");
/** @param {number} number @param {string} noun */
const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;

const isDark = () => document.documentElement.classList.contains("dark");
/**
 * A colour of common.css.
 * @param {string} name
 */
const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const matchColour = () => (isDark() ? "#a030a0" : "#ec8cec");
/**
 * From 0 to 1, and always the same for a name.
 * @param {string} name
 */
const shadeOf = (name) =>
  [...name].reduce((sum, c) => (sum * 31 + Number(c.codePointAt(0))) % 1009, 7) / 1009;
/**
 * A colour that text can be read on.
 * @param {number} hue
 * @param {number} saturation
 * @param {number} shade
 */
const pastel = (hue, saturation, shade) =>
  isDark()
    ? `hsl(${hue} ${saturation - 12}% ${30 + 5 * shade}%)`
    : `hsl(${hue} ${saturation}% ${68 + 8 * shade}%)`;

/**
 * Starts in the system's theme, or that of the page around this one, and serves the button.
 * @param {() => void} redraw
 */
function followTheme(redraw) {
  /** @param {boolean} dark */
  const setTheme = (dark) => {
    document.documentElement.classList.toggle("dark", dark);
    redraw();
  };
  const outer = window.frameElement && window.frameElement.ownerDocument.documentElement;
  document.documentElement.classList.toggle("framed", outer !== null);
  $("theme").onclick = () => setTheme(!isDark());
  setTheme(
    outer ? outer.classList.contains("dark") : matchMedia("(prefers-color-scheme: dark)").matches,
  );
}

/** @param {string[][]} entries a name and a colour each */
function legend(entries) {
  $("legend").replaceChildren();
  for (const [name, colour] of entries) {
    element("i", "", $("legend")).style.background = colour;
    $("legend").append(name);
  }
}

/**
 * Clears a canvas and gives it a size in CSS pixels, at the screen's resolution.
 * @param {CanvasRenderingContext2D} pen @param {number} width @param {number} height
 */
function fitCanvas(pen, width, height) {
  const { canvas } = pen;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px ui-monospace, monospace";
}

/**
 * A test for what the user typed: plain text or a pattern. Lower case matches either case.
 * @param {string} text
 * @returns {(name: string) => boolean}
 */
function matcher(text) {
  if (!text) return () => false;
  try {
    const pattern = new RegExp(text, text === text.toLowerCase() ? "i" : "");
    return (name) => name.includes(text) || pattern.test(name);
  } catch {
    return (name) => name.includes(text);
  }
}

/** @param {string} id of a button @param {(pressed: boolean) => void} apply */
function toggle(id, apply) {
  $(id).onclick = () => {
    const pressed = $(id).getAttribute("aria-pressed") !== "true";
    $(id).setAttribute("aria-pressed", String(pressed));
    apply(pressed);
  };
}

/**
 * Serves a page's keys, and `/` and `d`, which all pages have.
 * @param {Record<string, () => unknown>} own
 * @param {HTMLElement} home takes the keyboard back from a text box
 */
function bindKeys(own, home) {
  const startSearch = () => {
    input("search").focus();
    input("search").select();
  };
  const keys = new Map(Object.entries({ "/": startSearch, d: () => $("theme").click(), ...own }));
  addEventListener("keydown", (event) => {
    const { key, target } = event,
      act = keys.get(key);
    if (target instanceof HTMLInputElement) {
      if (key === "Enter" || key === "Escape") home.focus();
      return;
    }
    const isForControl =
      target instanceof HTMLSelectElement ||
      (target instanceof HTMLButtonElement && key === "Enter");
    if (!act || isForControl || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    act();
  });
}
